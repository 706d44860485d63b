"""`dry_run=true` validates a job and describes it, and writes nothing."""

import pytest

from helpers.fakes import HashRuler
from helpers.overrides import remove_overrides
from tailtune.cli.main import main
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.errors import UserError
from tailtune.settings import Probe, RowRepair, SecondSpelling
from tailtune.tasks.e4 import train_e4


@pytest.fixture
def preview_e4(tiny_voice, tiny_inputs, make_tiny_job, tmp_path):
    """Return a function that gives the per-letter rows of a dry run of E4."""
    job = make_tiny_job(tmp_path / "run", dry_run=True)
    corpus = read_ljspeech(tiny_inputs / "corpus")
    probe = Probe(screening_words=1, selection_words=7, reserve_words=1, word_list=tiny_inputs / "words.txt")
    return lambda intervention: train_e4(job, tiny_voice, [HashRuler()], corpus, intervention, probe=probe)["letters"]


def test_e2_dry_run_reports_counts_and_power_per_letter(run_tiny_e2, tmp_path):
    intervention = SecondSpelling(letters=["m", "f"], counts=[0, 3])
    probe = Probe(selection_words=2, reserve_words=12)
    rows = run_tiny_e2(tmp_path / "run", dry_run=True, intervention=intervention, probe=probe)["letters"]
    counts = [(row["letter"], row["selection_words"], row["reserve_words"], row["utterances"]) for row in rows]
    assert counts == [("f", 2, 12, 3), ("m", 2, 12, 0)]
    assert all(row["floor_tokens"] > 1000 for row in rows)
    assert all(0.2 < row["detectable"] < 0.7 for row in rows)
    assert list(tmp_path.iterdir()) == []


def test_e2_dry_run_rejects_corpus_that_is_too_small(run_tiny_e2, tmp_path):
    with pytest.raises(UserError, match="too few utterances"):
        run_tiny_e2(tmp_path / "run", dry_run=True, intervention=SecondSpelling(letters=["m"], counts=[7]))
    assert list(tmp_path.iterdir()) == []


def test_e4_dry_run_without_letters_previews_the_audit(preview_e4, tmp_path):
    rows = preview_e4(RowRepair())
    assert [row["letter"] for row in rows] == ["f", "l", "m", "n"]  # the consonants of the word list
    assert all("screening_words" in row for row in rows)
    assert list(tmp_path.iterdir()) == []


def test_e4_dry_run_counts_training_utterances(preview_e4, tmp_path):
    (row,) = preview_e4(RowRepair(letters=["m"], utterances=5))
    assert row["utterances"] == 5
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("overrides", ["ruler.wav2vec2.encoder=no/such", "ruler=zipa ruler.zipa.source=no/such"])
def test_dry_run_lists_ruler_instead_of_downloading_it(overrides, tiny_commands, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = remove_overrides(tiny_commands["letters"], "ruler.wav2vec2._target_")
    main([*command, "dry_run=true", *overrides.split()])
    output = capsys.readouterr().out
    assert "To download: no/such." in output
    assert "floor tokens" in output
    assert list(tmp_path.iterdir()) == []
