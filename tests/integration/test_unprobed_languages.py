"""Tasks that need neither carrier phrases nor a ruler run in any language."""

import shutil

import pytest

from helpers.commands import read_summary, run_failing_command
from tailtune.cli.main import main


@pytest.fixture
def azerbaijani_command(tiny_inputs, tmp_path):
    """Return a command line that trains the new symbol ə in Azerbaijani, which has no shipped carrier phrases."""
    corpus_directory = shutil.copytree(tiny_inputs / "corpus", tmp_path / "corpus")
    rows = "".join(f"{index}|bu bir alma deyil amma ev ə\n" for index in range(4))
    (corpus_directory / "metadata.csv").write_text(rows)
    command = ["train", "experiment=e4", "language=az", "voice=mms", f"voice.source={tiny_inputs}/voice"]
    command += [f"corpus.root={corpus_directory}", f"cache_dir={tmp_path}/cache", "logger=none", "recipe.updates=2"]
    return [*command, "intervention.symbols=[ə]", "intervention.utterances=4"]


def test_missing_rows_needs_no_carrier_phrases(tiny_inputs, capsys):
    main(["evaluate", "task=missing_rows", "language=tr", "voice=mms", f"voice.source={tiny_inputs}/voice"])
    assert "'ş' (U+015F)" in capsys.readouterr().out


def test_new_symbol_trains_and_exports_without_probes(azerbaijani_command, tmp_path, capsys):
    main([*azerbaijani_command, f"run_dir={tmp_path}/run"])
    assert "Listen to audio/U+0259-*.flac" in capsys.readouterr().out
    summary = read_summary(tmp_path / "run")
    assert summary["rows"]["ə"]["displacement"] > 0
    assert summary["setup"]["recipe"]["name"] == "repair"
    assert summary["setup"]["recipe"]["critic"] is None

    main(["export", f"{tmp_path}/run", f"{tmp_path}/export"])
    assert "ə" in (tmp_path / "export" / "vocab.json").read_text()
    main(["report", f"{tmp_path}/run", "--bundle", f"{tmp_path}/bundle.zip"])
    assert (tmp_path / "bundle.zip").is_file()


def test_letter_repair_rejects_language_without_ruler(azerbaijani_command, capsys):
    message = run_failing_command([*azerbaijani_command, "intervention.letters=[m]", "dry_run=true"], capsys)
    assert "judges en-us only" in message
