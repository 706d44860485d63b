import copy

import numpy as np
import pytest
import torch

from helpers.voice_checks import NEW_SYMBOL, synthesize_text
from tailtune.compute import CPU_FP32, Compute
from tailtune.voices.base import Line

TEXT = "say table"


def compute_cache_key(voice, seed=0, compute=CPU_FP32):
    (cache_key,) = voice.keys([Line(TEXT, seed)], compute)
    return cache_key


def test_clip_depends_on_seed(tiny_voice):
    first_clip = synthesize_text(tiny_voice, TEXT, seed=7)
    second_clip = synthesize_text(tiny_voice, TEXT, seed=8)
    assert not np.array_equal(first_clip[:2000], second_clip[:2000])


def test_synthesis_leaves_global_random_state_unchanged(tiny_voice):
    random_state = torch.get_rng_state()
    synthesize_text(copy.deepcopy(tiny_voice), TEXT)  # a copy has no cached synthesizer
    assert torch.equal(torch.get_rng_state(), random_state)


def test_cache_key_depends_on_seed(tiny_voice):
    assert compute_cache_key(tiny_voice, seed=1) != compute_cache_key(tiny_voice)


def test_cache_key_depends_on_precision(tiny_voice):
    bfloat16 = Compute(CPU_FP32.device, torch.bfloat16)
    assert compute_cache_key(tiny_voice, compute=bfloat16) != compute_cache_key(tiny_voice)


@pytest.mark.parametrize("name", ["text_encoder.encoder.ffn_layers.1.conv_1.bias", "waveform_decoder.conv_pre.bias"])
def test_cache_key_depends_on_network_weight(name, tiny_voice):
    perturbed = copy.deepcopy(tiny_voice)
    perturbed.network.get_parameter(name).data += 1e-3
    assert compute_cache_key(perturbed) != compute_cache_key(tiny_voice)


def test_cache_key_depends_on_used_row(tiny_voice):
    assert compute_cache_key(tiny_voice.copy_with_rows({"t": torch.ones(32)})) != compute_cache_key(tiny_voice)


def test_cache_key_ignores_unused_rows(tiny_voice):
    modified = tiny_voice.copy_with_rows({"z": torch.ones(32), NEW_SYMBOL: torch.ones(32)})
    assert compute_cache_key(modified) == compute_cache_key(tiny_voice)
