"""Each kind of job gives the CPU's results on a CUDA device: the real one if there is one, and otherwise a fake one.

`helpers.comparison` states the fp32 tolerances.
"""

from functools import partial

import numpy as np
import pytest
import torch
from lightning import Callback
from safetensors.numpy import load_file

from helpers import upstream
from helpers.checkpoints import crash_after_checkpoint
from helpers.commands import read_kept_weights
from helpers.comparison import WEIGHT_TOLERANCE, assert_close_audio, assert_close_results
from helpers.fake_cuda import use_cuda, use_fake_cuda
from helpers.fakes import LengthRuler
from tailtune.audio.batch import AudioBatch
from tailtune.compute import CPU_FP32, Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE, read_audio
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.probing.remedies import speak_with_lead_in
from tailtune.recognisers.load import load_recognisers
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Probe, Recipe, RowRepair, SecondSpelling
from tailtune.storage.cache import Cache
from tailtune.tasks.e4 import train_e4
from tailtune.tasks.export import export_run
from tailtune.tasks.fit_ruler import fit_ruler
from tailtune.training.self_spoken import SelfSpoken
from tailtune.voices.load import load_voice

pytestmark = pytest.mark.usefixtures("stub_figures")

AUXILIARY = {"posterior_sentences": 3, "posterior_steps": 2}
WHOLE = {"name": "row_lr", "scope": "whole", "lr": 1e-4, "discriminator_warmup": 1}
TEXT_ENCODER = {"name": "row_lr", "scope": "text_encoder", "lr": 1e-4, "redraw": True}
# By case: the function that saves the voice, and the recipe.
TRAINING_CASES = {
    "rows": (upstream.save_mms, {}),
    "text_encoder": (upstream.save_mms, TEXT_ENCODER),
    "lora": (upstream.save_mms, {"name": "lora"}),
    "whole_fitted": (upstream.save_mms, WHOLE),
    "whole_released": (partial(upstream.save_coqui, speakers=["ann", "bo"]), WHOLE),
    "f5": (upstream.save_f5, {}),
}
SLOW_CASES = [pytest.param(case, marks=pytest.mark.slow) for case in TRAINING_CASES if case != "rows"]
BF16_TOLERANCE = 0.05  # relative, of losses and row displacements; bf16 has 8 significant bits
BF16_ROW_TOLERANCE = 0.25  # of the displacement; Adam takes a full step on a small gradient whose sign flips


class RequireDevice(Callback):
    def __init__(self, device_type):
        self.device_type = device_type

    def on_train_start(self, trainer, module):
        assert module.rows.device.type == self.device_type


@pytest.fixture
def same_posterior_noise(monkeypatch):
    """Give both devices one `Compute.label`, which seeds the posterior samples. They then need separate caches."""
    monkeypatch.setattr(Compute, "label", "any device")


def compute_on_both_devices(function):
    """Return the results of `function(compute)` in fp32 on the CUDA device, and on the CPU."""
    expected = function(CPU_FP32)
    with use_cuda():
        return function(Compute.choose("cuda", "fp32")), expected


@pytest.fixture
def run_case(run_tiny_e2, tiny_inputs, small_discriminator, tmp_path):
    """Return a function that runs a training case in `tmp_path / accelerator`, on a newly loaded voice."""

    def run_e2(case, accelerator, precision="fp32"):
        save_voice, recipe_settings = TRAINING_CASES[case]
        source = tmp_path / f"{accelerator}-voice"
        source.mkdir(exist_ok=True)
        voice = load_voice(**save_voice(source))
        if case == "whole_fitted":
            voice.parts["posterior_encoder"] = "absent"
        return run_tiny_e2(
            tmp_path / accelerator,
            voice=voice,
            rulers=[LengthRuler()],
            corpus=read_ljspeech(tiny_inputs / "corpus") if recipe_settings else SelfSpoken(6, 2),
            intervention=SecondSpelling(letters=["m"], counts=[5]),
            recipe=Recipe(updates=2, batch_size=2, auxiliary=AUXILIARY, **recipe_settings),
            cache_dir=tmp_path / f"{accelerator}-cache",
            trainer={"accelerator": accelerator, "precision": precision, "checkpoint_every": 1},
            callbacks=[RequireDevice(accelerator)],
        )

    return run_e2


@use_fake_cuda()
def test_fake_cuda_accepts_cpu_indices_and_scalars():
    on_cuda = torch.ones(2, device="cuda")
    on_cpu = torch.ones(2)
    assert torch.nn.Linear(2, 2).to("cuda")(on_cuda).device.type == "cuda"
    assert (on_cuda[on_cpu.long()] * on_cpu[0]).cpu().numpy().sum() == 2


@use_fake_cuda()
def test_fake_cuda_rejects_mixed_devices_and_numpy():
    layer = torch.nn.Linear(2, 2).to("cuda")
    on_cuda = torch.ones(2, device="cuda")
    on_cpu = torch.ones(2)
    operations = [lambda: layer(on_cpu), lambda: on_cuda[:1] + on_cpu, lambda: on_cpu[on_cuda.long()], on_cuda.T.numpy]
    for operation in operations:
        with pytest.raises((RuntimeError, TypeError), match="cuda:0"):
            operation()


@pytest.mark.usefixtures("same_posterior_noise")
@pytest.mark.parametrize("case", ["rows", *SLOW_CASES])
def test_resumed_cuda_training_matches_cpu(case, run_case, tmp_path):
    expected = run_case(case, "cpu")
    with use_cuda():
        with crash_after_checkpoint(1):
            run_case(case, "cuda")
        actual = run_case(case, "cuda")
        assert export_run(actual.run_dir, tmp_path / "export", force=True).exists()
    assert expected["rows"]["m"]["displacement"] > 100 * WEIGHT_TOLERANCE
    assert_close_results(actual.run_dir, expected.run_dir)
    exported_voice = load_voice(tmp_path / "export", **get_export_arguments(actual.load_voice()))
    expected_voice = expected.load_voice()
    symbols = list(expected_voice.front_end.vocabulary)  # a Coqui export moves the blank's row behind the new ones
    expected_rows = expected_voice.get_rows(symbols)
    np.testing.assert_allclose(exported_voice.get_rows(symbols), expected_rows, rtol=0, atol=WEIGHT_TOLERANCE)


def get_export_arguments(voice):
    """Return the arguments of `load_voice`, other than the source, that load an export of `voice`."""
    return {name: value for name, value in voice.inherited.origin.items() if name != "source"}


@pytest.mark.slow
@pytest.mark.parametrize("case", ["rows", "whole_released"])
def test_bf16_cuda_training_approximates_fp32_cpu(case, run_case):
    expected = run_case(case, "cpu")
    with use_cuda():
        actual = run_case(case, "cuda", precision="bf16")
    assert actual["setup"]["compute"] == "cuda bf16"
    np.testing.assert_allclose(actual.curves["loss"], expected.curves["loss"], rtol=BF16_TOLERANCE)
    assert actual["rows"]["m"] == pytest.approx(expected["rows"]["m"], rel=BF16_TOLERANCE)
    row_error = read_kept_weights(actual.run_dir)["rows"] - read_kept_weights(expected.run_dir)["rows"]
    assert np.linalg.norm(row_error) < BF16_ROW_TOLERANCE * expected["rows"]["m"]["displacement"]


def test_auto_compute_chooses_cuda_and_its_native_precision():
    with use_cuda():
        precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
        assert Compute.choose("auto", "auto").label == f"cuda {precision}"


@pytest.mark.slow
@pytest.mark.usefixtures("same_posterior_noise")
def test_cuda_repair_with_critic_and_gate_matches_cpu(tiny_inputs, make_tiny_job, tmp_path, monkeypatch):
    monkeypatch.setattr("tailtune.probing.repair_trials._UNTOUCHED_WORD_COUNT", 0)
    intervention = RowRepair(name="lost_rows", letters=["m"], utterances=4)
    probe = Probe(selection_words=10, reserve_words=1, word_list=tiny_inputs / "words.txt")
    objectives = {"critic": {"decoder_steps": 2, "phrase_count": 2, "trust_phrases": 1}}
    recipe = Recipe(name="repair", updates=3, objectives=objectives)

    def run_repair(compute):
        accelerator = compute.device.type
        trainer = {"accelerator": accelerator, "precision": "fp32"}
        job = make_tiny_job(tmp_path / accelerator, cache_dir=tmp_path / f"{accelerator}-cache", trainer=trainer)
        voice = load_voice(tiny_inputs / "voice", "mms")
        corpus = read_ljspeech(tiny_inputs / "corpus")
        callback = RequireDevice(accelerator)
        return train_e4(job, voice, [LengthRuler()], corpus, intervention, recipe, probe, callbacks=[callback])

    actual, expected = compute_on_both_devices(run_repair)
    assert np.isfinite(expected.curves.loc[3, "loss_critic"])
    assert expected["gate"]["rows"]["m"]["p"]
    assert_close_results(actual.run_dir, expected.run_dir)
    assert actual["gate"] == expected["gate"]


@pytest.mark.slow
def test_cuda_ruler_matches_cpu(recordings):
    audio = AudioBatch.from_clips([read_audio(recordings.utterances[0].audio, ASR_SAMPLE_RATE)], ASR_SAMPLE_RATE)
    actual, expected = compute_on_both_devices(lambda compute: HeadRuler().recognize_batch(audio, compute))
    assert expected[0].phones
    assert actual == expected


@pytest.mark.slow
@pytest.mark.parametrize("head_name", [None, "whisper"])
def test_cuda_lead_in_remedy_matches_cpu(head_name):
    def synthesize(compute):
        ruler = HeadRuler(head_name) if head_name else None
        return speak_with_lead_in(load_voice(), "Ten.", ruler=ruler, compute=compute)

    assert_close_audio(*compute_on_both_devices(synthesize))


@pytest.mark.slow
@pytest.mark.parametrize("role", ["A", "C"])
def test_cuda_word_recognizer_matches_cpu(role, recordings):
    clip = read_audio(recordings.utterances[0].audio, ASR_SAMPLE_RATE)

    def transcribe(compute):
        return list(load_recognisers()[role].transcribe([clip], "en", compute))

    actual, expected = compute_on_both_devices(transcribe)
    assert expected[0]
    assert actual == expected


@pytest.mark.slow
def test_cuda_ruler_fit_matches_cpu(recordings, tmp_path, monkeypatch):
    monkeypatch.setattr("tailtune.tasks.fit_ruler._HELD_OUT_DIVISOR", 4)
    monkeypatch.setattr("tailtune.tasks.fit_ruler.MAX_PHONE_ERROR_RATE", float("inf"))

    def fit_head_weights(compute):
        path = tmp_path / f"{compute.device.type}.safetensors"
        fit_ruler(recordings, path, encoder="openai/whisper-base", layers=[1], compute=compute, cache=Cache(tmp_path))
        assert HeadRuler(path).inventory
        return load_file(path)

    actual, expected = compute_on_both_devices(fit_head_weights)
    assert actual.keys() == expected.keys()
    for name, weight in expected.items():
        np.testing.assert_allclose(actual[name], weight, rtol=0, atol=WEIGHT_TOLERANCE, err_msg=name)
