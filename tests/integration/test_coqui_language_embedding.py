"""Coqui models with a language embedding, compared with coqui's inference."""

import numpy as np
import pytest
import torch

from helpers import upstream
from helpers.voice_checks import disable_noise, edit_json, synthesize_text
from tailtune.cli.main import main
from tailtune.compute import CPU_FP32
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.errors import UserError
from tailtune.settings import Recipe
from tailtune.voices.base import Line
from tailtune.voices.load import load_run, load_voice

TEXT = "some more ham."


def assert_matches_coqui(voice, checkpoint_path):
    with torch.no_grad():
        expected_ids, expected_audio = upstream.synthesize_coqui(checkpoint_path, TEXT, voice)
    assert len(voice.front_end.encode(TEXT)) == len(expected_ids)  # the blank's id changes in an export
    tolerance = 1e-3 * float(expected_audio.abs().max())
    np.testing.assert_allclose(synthesize_text(disable_noise(voice), TEXT), expected_audio, atol=tolerance)


@pytest.fixture(params=[True, False], ids=["stochastic_durations", "deterministic_durations"])
def load_options(request, tmp_path):
    return upstream.save_coqui(tmp_path / "source", ["only"], languages=["en"], use_sdp=request.param)


def test_synthesis_matches_coqui(load_options):
    assert_matches_coqui(load_voice(**load_options), load_options["source"] / "best_model.pth")


def test_export_of_model_with_language_file_equals_source(load_options, tmp_path):
    source_directory = load_options["source"]
    (source_directory / "language_ids.json").write_text('{"en": 0}')
    with edit_json(source_directory / "config.json") as config:
        config["languages"] = []
        config["model_args"]["language_ids_file"] = "/training/machine/language_ids.json"
    voice = load_voice(**load_options)
    export_path = voice.export(tmp_path / "export")
    assert_matches_coqui(voice, export_path)
    source_weights = torch.load(source_directory / "best_model.pth")["model"]
    torch.testing.assert_close(torch.load(export_path)["model"], source_weights, rtol=0, atol=0)


def test_clip_cache_key_depends_on_language_vector(tmp_path):
    load_options = upstream.save_coqui(tmp_path, languages=["en"], use_sdp=False)
    first_keys = load_voice(**load_options).keys([Line(TEXT)], CPU_FP32)
    checkpoint = torch.load(tmp_path / "best_model.pth")
    checkpoint["model"]["emb_l.weight"] += 1
    torch.save(checkpoint, tmp_path / "best_model.pth")
    assert load_voice(**load_options).keys([Line(TEXT)], CPU_FP32) != first_keys


@pytest.mark.slow
def test_export_after_full_finetuning_matches_coqui(run_tiny_e2, tiny_inputs, small_discriminator, tmp_path):
    pretrained = load_voice(**upstream.save_coqui(tmp_path / "source", languages=["en"]))
    run_tiny_e2(
        tmp_path / "run",
        voice=pretrained,
        corpus=read_ljspeech(tiny_inputs / "corpus"),
        recipe=Recipe(name="row_lr", scope="whole", lr=1e-2, discriminator_warmup=1, updates=2, batch_size=2),
    )
    trained = load_run(tmp_path / "run")
    for name in ("duration_predictor.pre.bias", "text_encoder.proj.weight"):
        assert not torch.equal(trained.get_weights()[name], pretrained.get_weights()[name])
    main(["export", str(tmp_path / "run"), str(tmp_path / "export"), "--force"])
    assert_matches_coqui(trained, tmp_path / "export" / "model.pth")


def test_load_rejects_multilingual_model_with_its_language_count(tmp_path):
    with pytest.raises(UserError, match="has 2 language vectors"):
        load_voice(**upstream.save_coqui(tmp_path, languages=["en", "de"]))
