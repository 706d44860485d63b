"""One test on real weights for each claim about learning. E4's recordings are synthesized by the voice itself."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from piper_tts import PiperVoice, SynthesisConfig

from helpers.commands import read_summary, run_failing_command
from tailtune.audio.batch import AudioBatch
from tailtune.cli.main import main
from tailtune.compute import CPU_FP32
from tailtune.corpora.audio import ASR_SAMPLE_RATE, resample, write_audio
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.settings import Probe, Recipe, RowRepair
from tailtune.tasks.e4 import train_e4
from tailtune.training.modules import RowRepairModule
from tailtune.training.self_spoken import SelfSpoken
from tailtune.voices.base import Line
from tailtune.voices.load import load_voice

AUXILIARY = {"posterior_sentences": 80, "posterior_steps": 300}
CORPUS_SAMPLE_RATE = 44100  # differs from the voice's, so that training resamples


@pytest.fixture(scope="module")
def corpus(voice, word_selector, tmp_path_factory):
    """Return sentences with f, each followed by a word in which the symbol U+E000 stands for ʃ."""
    root = tmp_path_factory.mktemp("recordings")
    endings = ["\ue000ˈɪp", "wˈɒ\ue000", "\ue000ˈuː", "kˈa\ue000"]
    sentences = SelfSpoken(16, 3).generate(word_selector, {"f": "f", "m": "m"}).utterances
    texts = [f"{sentence.text[:-1]} [[{endings[index % 4]}]]." for index, sentence in enumerate(sentences)]
    lines = [Line(text.replace("\ue000", "ʃ"), seed=1) for text in texts]
    for index, clip in enumerate(voice.synthesize_batch(lines, CPU_FP32).to_clips()):
        resampled = resample(clip, voice.sample_rate, CORPUS_SAMPLE_RATE)
        write_audio(root / "wavs" / f"{index}.wav", resampled, CORPUS_SAMPLE_RATE)
    (root / "metadata.csv").write_text("".join(f"{index}|{text}\n" for index, text in enumerate(texts)))
    return read_ljspeech(root)


@pytest.fixture(scope="module")
def run_e4(voice, ruler, corpus, make_job):
    """Return a function that trains the rows of f and U+E000. Its keywords are fields of `RowRepair`."""

    def run(run_dir, recipe, probe, **intervention_settings):
        intervention = RowRepair(letters=["f"], symbols=["U+E000"], utterances=16, **intervention_settings)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("tailtune.probing.repair_trials._UNTOUCHED_WORD_COUNT", 1)
            return train_e4(make_job(run_dir), voice, [ruler], corpus, intervention, recipe, probe)

    return run


@pytest.fixture(scope="module")
def repaired_run(run_e4, tmp_path_factory):
    recipe = Recipe(updates=80, batch_size=4, row_lr=0.02, auxiliary=AUXILIARY)
    probe = Probe(selection_words=12, reserve_words=6, every=80)
    return run_e4(tmp_path_factory.mktemp("runs") / "e4", recipe, probe, name="lost_rows")


@pytest.fixture(scope="module")
def export_directory(repaired_run, tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("exports") / "voice"
    main(["export", str(repaired_run.run_dir), str(output_directory)])
    return output_directory


@pytest.fixture(scope="module")
def piper_chunk(export_directory):
    """Synthesize the repaired letter and the new symbol with Piper's runtime, without noise."""
    (model_path,) = export_directory.glob("*.onnx")
    config = SynthesisConfig(noise_scale=0, noise_w_scale=0, normalize_audio=False)
    (chunk,) = PiperVoice.load(model_path).synthesize("Say funny [[\ue000ˈɑːp]] again.", config)
    return chunk


def test_new_symbol_is_learned_only_with_utterances(e2_run):
    summary = read_summary(e2_run)
    trained_arm = summary["arms"]["24"]
    assert trained_arm["gap_closed"] >= 0.7
    assert trained_arm["plain_accuracy"] == trained_arm["plain_accuracy_before"]
    assert summary["selection"]["gain"] > 0.5
    assert summary["arms"]["0"]["gain"] == 0
    assert summary["rows"]["m"] == {"displacement": 0, "updates": 0}


@pytest.mark.slow
def test_rows_recipe_recovers_lost_row_on_unseen_words(repaired_run, corpus):
    assert repaired_run.reserve.released.value >= 0.8
    assert repaired_run.reserve.start.value <= 0.2
    assert repaired_run.reserve.kept.value >= 0.7
    assert repaired_run["gate"]["rows"]["f"]["kept"] == "trained"
    training_words = {word for utterance in corpus.utterances for word in utterance.text.split()}
    assert training_words.isdisjoint(repaired_run.tokens["word"])


@pytest.mark.slow
def test_fitted_posterior_encoder_beats_constant_gaussian(repaired_run):
    assert repaired_run["voice_parts"]["posterior_encoder"] == "fitted"
    assert repaired_run["posterior_encoder"]["nats_per_frame"] > 0


@pytest.mark.slow
def test_repair_recipe_recovers_lost_row(run_e4, tmp_path):
    objectives = {"critic": {"decoder_steps": 200, "phrase_count": 4}}
    recipe = Recipe(name="repair", updates=60, row_lr=0.03, objectives=objectives, auxiliary=AUXILIARY)
    result = run_e4(tmp_path, recipe, Probe(selection_words=1, reserve_words=6, every=60), name="lost_rows", gate=False)
    assert result.reserve.start.value <= 0.2
    assert result.reserve.kept.value >= 0.6
    assert result["trust"]["f"] < 0.3
    assert result["trained"] == {"scope": "rows", "weights": 384, "modules": ["rows"], "losses": ["kl", "critic"]}
    assert result.curves["loss_critic"].first_valid_index() == 25
    assert result.curves.loc[1:, "loss_kl"].notna().all()  # the new symbol follows the KL loss throughout


@pytest.mark.slow
def test_row_that_critic_trusts_stays_near_its_initial_value(run_e4, tmp_path):
    def measure_displacement(run_dir, **overrides):
        objectives = {"critic": {"decoder_steps": 20, "phrase_count": 4}}
        recipe = Recipe(name="repair", updates=20, row_lr=0.1, objectives=objectives, auxiliary=AUXILIARY, **overrides)
        result = run_e4(run_dir, recipe, Probe(selection_words=1, reserve_words=1), gate=False)
        assert result["trust"]["f"] > 0.6
        assert result["trust"]["\ue000"] == 0
        return result["rows"]["f"]["displacement"]

    without_pull = measure_displacement(tmp_path / "without_pull", module=partial(RowRepairModule, pull=0))
    assert measure_displacement(tmp_path / "default") < 0.7 * without_pull


@pytest.mark.slow
def test_piper_runtime_pronounces_repaired_letter_and_new_symbol(piper_chunk, ruler):
    clip = resample(piper_chunk.audio_float_array, piper_chunk.sample_rate, ASR_SAMPLE_RATE)
    (hypothesis,) = ruler.recognize_batch(AudioBatch.from_clips([clip], ASR_SAMPLE_RATE), CPU_FP32)
    assert {"f", "ʃ"} <= set(hypothesis.phones)


@pytest.mark.slow
def test_run_and_export_synthesize_as_piper_runtime_does(repaired_run, export_directory, piper_chunk):
    for source in (repaired_run.run_dir, export_directory):
        voice = load_voice(source)
        voice.sampling = replace(voice.sampling, noise=0, duration_noise=0)
        voice.front_end.encode = lambda *_: list(piper_chunk.phoneme_ids)
        (clip,) = voice.synthesize_batch([Line("")], CPU_FP32).to_clips()
        np.testing.assert_allclose(clip, piper_chunk.audio_float_array, atol=1e-3)


@pytest.mark.slow
def test_export_rejects_non_empty_directory(repaired_run, export_directory, capsys):
    errors = run_failing_command(["export", str(repaired_run.run_dir), str(export_directory)], capsys)
    assert str(export_directory) in errors
