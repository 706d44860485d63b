"""Piper's pretrained LJSpeech voices."""

import shutil
import unicodedata

import numpy as np
import pytest
import torch

from helpers.voice_checks import NEW_SYMBOL, assert_matches_onnxruntime, download_ljspeech_model, synthesize_text
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.voices.base import Line
from tailtune.voices.load import load_voice
from tailtune.voices.vits.encoder import PackedEncoder

TEXTS = ["Say table again.", "The quick brown fox jumps over the lazy dog, twice.", "Hi."]


@pytest.mark.parametrize("quality", ["medium", pytest.param("high", marks=pytest.mark.slow)])
def test_synthesis_matches_onnxruntime(quality):
    assert_matches_onnxruntime(load_voice(f"en_US-ljspeech-{quality}"), download_ljspeech_model(quality), TEXTS)


def test_packed_encoder_matches_coqui_encoder_on_pretrained_weights(voice):
    sequences = [voice.front_end.encode(text) for text in TEXTS]
    coqui_encoder = voice.network.text_encoder
    prior = PackedEncoder(coqui_encoder, torch.float32)(sequences)
    for ids, sequence_slice in zip(sequences, prior.slices, strict=True):
        _, expected_mean, expected_log_scale, _ = coqui_encoder(torch.tensor([ids]), torch.tensor([len(ids)]))
        torch.testing.assert_close(prior.mean[sequence_slice], expected_mean[0].T, atol=1e-4, rtol=0)
        torch.testing.assert_close(prior.log_scale[sequence_slice], expected_log_scale[0].T, atol=1e-4, rtol=0)


def test_clip_does_not_depend_on_its_batch(voice):
    batch = voice.synthesize_batch([Line(text, seed=7) for text in TEXTS], CPU_FP32)
    np.testing.assert_allclose(batch.to_clips()[0], synthesize_text(voice, TEXTS[0], seed=7), atol=1e-3)


def test_cache_key_is_stable_across_loads_of_model_with_absent_weights(voice):
    lines = [Line(TEXTS[0])]
    assert load_voice().keys(lines, CPU_FP32) == voice.keys(lines, CPU_FP32)


def test_encode_returns_pinned_ids(voice):
    assert voice.front_end.encode("Cat.") == [1, 0, 23, 0, 120, 0, 14, 0, 32, 0, 10, 0, 2]


def test_encode_treats_nfc_and_nfd_alike(voice):
    assert voice.front_end.encode(unicodedata.normalize("NFD", "café")) == voice.front_end.encode("café")


def test_encode_uses_added_row_in_phoneme_block(voice):
    extended = voice.copy_with_rows({NEW_SYMBOL: torch.ones(192)})
    assert len(voice.table) in extended.front_end.encode(f"Say [[{NEW_SYMBOL}]] again.")


@pytest.mark.parametrize(
    ("text", "expected"), [("Pay 42 now, café.", []), ("a \ue000 b [[\ue001]]", ["\ue000", "\ue001"])]
)
def test_dropped_lists_characters_without_token_id(text, expected, voice):
    assert voice.front_end.dropped(text) == expected


def test_load_names_truncated_onnx_file(tmp_path):
    model_path = download_ljspeech_model("medium")
    (tmp_path / "truncated.onnx").write_bytes(model_path.read_bytes()[:1_000_000])
    shutil.copy(f"{model_path}.json", tmp_path / "truncated.onnx.json")
    with pytest.raises(UserError, match=r"truncated\.onnx is corrupt"):
        load_voice(tmp_path)
