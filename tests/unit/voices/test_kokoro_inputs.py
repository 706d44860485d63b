"""The token ids and style vector that Kokoro's graph receives."""

import pytest

from helpers.kokoro_graph import save_kokoro_graph
from tailtune.compute import CPU_FP32
from tailtune.voices.base import Line
from tailtune.voices.kokoro import KokoroVoice


@pytest.fixture
def kokoro_voice(tmp_path):
    return KokoroVoice(str(save_kokoro_graph(tmp_path)))


def test_kokoro_receives_padded_ids_and_style_for_their_length(kokoro_voice):
    (waveform,) = kokoro_voice.synthesize_batch([Line("[[ra]]")], CPU_FP32).to_clips()
    assert waveform.tolist() == [20, 22, 23, 20]


def test_kokoro_splits_long_text_without_losing_symbols(kokoro_voice):
    lines = [Line("[[ra]]"), Line("[[" + "aaa " * 200 + "]]")]
    _, waveform = kokoro_voice.synthesize_batch(lines, CPU_FP32).to_clips()
    token_ids = (waveform % 10).tolist()
    assert token_ids.count(3) == 600
    assert token_ids.count(0) == 4  # two segments, each padded at both ends
