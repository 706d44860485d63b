"""The logic of E4, on the tiny voice with scripted accuracy. `test_learning.py` has the claims about real weights."""

import shutil
from dataclasses import replace

import pytest
import torch

from helpers.checkpoints import crash_after_checkpoint
from helpers.commands import read_kept_weights, read_summary
from helpers.fakes import HashRuler
from helpers.scripted import ScriptedRuler, ScriptedVoice, has_pretrained_row
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.errors import UserError
from tailtune.settings import Probe, Recipe, RowRepair
from tailtune.tasks.e4 import train_e4
from tailtune.training.critic import load_critic
from tailtune.training.interventions import initialize_embedding
from tailtune.training.self_spoken import SelfSpoken

pytestmark = pytest.mark.usefixtures("stub_figures")

RECIPE = Recipe(updates=2, batch_size=2)
LOST_ROW = {"name": "lost_rows", "letters": ["m"]}
NEW_SYMBOL = "\ue000"


@pytest.fixture(scope="module", autouse=True)
def limit_untouched_words():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tailtune.probing.repair_trials._UNTOUCHED_WORD_COUNT", 1)
        yield


@pytest.fixture(scope="module")
def corpus(tiny_inputs):
    return read_ljspeech(tiny_inputs / "corpus")


@pytest.fixture(scope="module")
def symbol_corpus(tiny_inputs, tmp_path_factory):
    """Return the tiny corpus with `NEW_SYMBOL` at the end of each transcript."""
    root = shutil.copytree(tiny_inputs / "corpus", tmp_path_factory.mktemp("symbol") / "corpus")
    metadata = root / "metadata.csv"
    metadata.write_text(metadata.read_text().replace("\n", f"{NEW_SYMBOL}\n"), encoding="utf-8")
    return read_ljspeech(root)


@pytest.fixture(scope="module")
def scripted_voice(tiny_voice):
    """Return a voice that pronounces a symbol only with its pretrained row, so that any training damages it."""
    return ScriptedVoice.create(tiny_voice, lambda symbol, row, _: has_pretrained_row(tiny_voice, symbol, row))


@pytest.fixture(scope="module")
def learning_voice(tiny_voice):
    """Return a voice that also pronounces m once training has moved a random initial row."""
    initial_row = initialize_embedding(tiny_voice, "random", 0, "m")

    def is_pronounced(symbol, row, _):
        return has_pretrained_row(tiny_voice, symbol, row) or 0 < (row - initial_row).norm() < 0.5

    return ScriptedVoice.create(tiny_voice, is_pronounced)


@pytest.fixture(scope="module")
def run_e4(scripted_voice, corpus, tiny_inputs, make_tiny_job):
    """Return a function that runs E4. Keywords that it does not name are fields of `RowRepair`."""

    def run(run_dir, voice=scripted_voice, corpus=corpus, recipe=RECIPE, probe_settings=None, **intervention_settings):
        probe_settings = {"selection_words": 7, "reserve_words": 2, **(probe_settings or {})}
        probe = Probe(word_list=tiny_inputs / "words.txt", **probe_settings)
        ruler = ScriptedRuler() if isinstance(voice, ScriptedVoice) else HashRuler()
        intervention = RowRepair(**{"utterances": 4, **intervention_settings})
        job = make_tiny_job(run_dir, trainer={"accelerator": "cpu", "precision": "fp32", "checkpoint_every": 2})
        return train_e4(job, voice, [ruler], corpus, intervention, recipe, probe)

    return run


@pytest.fixture(scope="module")
def repaired_run(run_e4, learning_voice, tmp_path_factory):
    return run_e4(tmp_path_factory.mktemp("repaired"), learning_voice, utterances=5, **LOST_ROW)


def get_accuracies(result):
    return {state: result["reserve"][state] for state in ("released", "start", "trained", "kept")}


def test_gate_keeps_trained_row_that_recovers_lost_letter(repaired_run):
    assert get_accuracies(repaired_run) == {"released": 1, "start": 0, "trained": 1, "kept": 1}
    assert repaired_run["kept_rows"] == {"m": {"m": "trained"}}
    assert repaired_run.reserve.recovery.value == 1


def test_overwritten_row_is_not_a_gate_candidate(repaired_run):
    assert repaired_run["gate"]["rows"]["m"]["p"].keys() == {"trained", "copy", "blend"}


def test_probe_words_are_not_in_training_text(repaired_run, corpus):
    texts = [utterance.text for utterance in corpus.utterances if "m" in utterance.text]
    assert set(repaired_run.tokens["word"]).isdisjoint(" ".join(texts).split())


def test_gate_keeps_healthy_row_that_training_damages(run_e4, tiny_voice, tmp_path):
    result = run_e4(tmp_path, letters=["m"])
    assert get_accuracies(result) == {"released": 1, "start": 1, "trained": 0, "kept": 1}
    assert torch.equal(result.load_voice().table, tiny_voice.table)
    assert "no candidate was clearly better" in result.report_path.read_text(encoding="utf-8")


@pytest.mark.slow
def test_letter_without_row_gets_a_trained_one(run_e4, learning_voice, tmp_path):
    voice = learning_voice.copy_with_rows({})
    del voice.front_end.vocabulary["m"]
    result = run_e4(tmp_path, voice, letters=["m"])
    assert get_accuracies(result) == {"released": 0, "start": 0, "trained": 1, "kept": 1}
    assert len(read_kept_weights(tmp_path)["rows"]) == 1


def test_new_symbol_trains_without_letters(run_e4, symbol_corpus, tiny_voice, tmp_path):
    result = run_e4(tmp_path, corpus=symbol_corpus, symbols=["U+E000"], utterances=6)
    assert result["rows"][NEW_SYMBOL]["displacement"] > 0
    assert result["untouched"]["kept_change"] == 0
    assert len(result.load_voice().table) == len(tiny_voice.table) + 1
    assert len(list((tmp_path / "audio").glob("U+E000-*.flac"))) == 5


@pytest.mark.slow
def test_audit_selects_letters_and_rare_letter_uses_available_words(run_e4, scripted_voice, tmp_path, caplog):
    voice = scripted_voice.copy_with_rows({"m": scripted_voice.get_rows(["k"])[0]})
    result = run_e4(tmp_path / "run", voice, probe_settings={"screening_words": 3, "selection_words": 200}, gate=False)
    assert read_summary(tmp_path / "run-audit")["failing_letters"] == ["m"]
    assert list(result.letters) == ["m"]
    assert any("selection" in message and "200" in message for message in caplog.messages)


@pytest.mark.slow
def test_resumed_repair_does_not_depend_on_overwritten_row(run_e4, tiny_voice, tmp_path):
    recipe = Recipe(name="repair", updates=4, objectives={"critic": {"decoder_steps": 2, "phrase_count": 1}})
    settings = {"recipe": recipe, "probe_settings": {"selection_words": 1}, "gate": False, **LOST_ROW}
    expected = run_e4(tmp_path / "uninterrupted", tiny_voice, **settings)
    other_voice = tiny_voice.copy_with_rows({"m": -tiny_voice.get_rows(["m"])[0]})
    with crash_after_checkpoint(2):
        run_e4(tmp_path / "resumed", other_voice, **settings)
    actual = run_e4(tmp_path / "resumed", other_voice, **settings)
    assert expected.curves.loc[3:, "loss_critic"].notna().all()
    assert torch.equal(actual.load_voice().table, expected.load_voice().table)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"probe_settings": {"selection_words": 6}}, "could never accept"),
        ({"utterances": 7}, r"'m' \(U\+006D\) is in 6"),
        ({"corpus": SelfSpoken()}, "trains on recordings"),
        ({"recipe": Recipe(name="lora")}, "trains rows only"),
    ],
)
def test_invalid_settings_are_rejected_before_writing(overrides, message, run_e4, tmp_path):
    with pytest.raises(UserError, match=message):
        run_e4(tmp_path / "run", letters=["m"], **overrides)
    assert not (tmp_path / "run").exists()


def test_undeclared_symbol_in_phoneme_block_is_rejected_before_writing(run_e4, voice, corpus, tmp_path):
    utterances = tuple(replace(utterance, text=f"{utterance.text} [[{NEW_SYMBOL}]]") for utterance in corpus.utterances)
    with pytest.raises(UserError, match=r"would drop U\+E000"):
        run_e4(tmp_path / "run", voice, replace(corpus, utterances=utterances), letters=["m"])
    assert not (tmp_path / "run").exists()


def test_critic_may_not_share_encoder_with_first_ruler(ruler):
    with pytest.raises(UserError, match="share an encoder"):
        load_critic("wav2vec2", "en-us", ruler)


def test_critic_must_match_language(ruler):
    with pytest.raises(UserError, match=r"en-us only.*recipe\.critic=null"):
        load_critic("whisper", "hi", ruler)


@pytest.mark.slow
def test_critic_must_have_whisper_encoder():
    with pytest.raises(UserError, match="on a Whisper encoder"):
        load_critic("wav2vec2", "en-us", None)
