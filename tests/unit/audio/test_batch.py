import mmap
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tailtune.audio.batch import AudioBatch


@given(st.lists(st.integers(0, 3000), max_size=6))
def test_batch_round_trips_clips_and_pads_with_zeros(lengths):
    clips = [np.random.default_rng(length).uniform(0.1, 1, length).astype(np.float32) for length in lengths]
    audio = AudioBatch.from_clips(clips, 8000)
    assert audio.waveforms.shape == (len(lengths), max(lengths, default=0))
    assert audio.waveforms.count_nonzero() == sum(lengths)
    for actual, expected in zip(audio.to_clips(), clips, strict=True):
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("waveforms", "lengths", "sample_rate", "message"),
    [
        (torch.zeros(4), [4], 8000, r"waveforms .* shape \[4\]"),
        (torch.zeros(1, 4).double(), [4], 8000, "float64"),
        (torch.zeros(1, 4), [0.5], 8000, "lengths must be"),
        (torch.zeros(1, 4), [4, 4], 8000, "2 entries"),
        (torch.zeros(1, 4), [5], 8000, r"lengths\[0\]=5"),
        (torch.zeros(1, 4), [-1], 8000, r"lengths\[0\]=-1"),
        (torch.zeros(1, 4), [4], 0, "sample_rate=0"),
    ],
)
def test_batch_rejects_invalid_fields(waveforms, lengths, sample_rate, message):
    with pytest.raises(ValueError, match=message):
        AudioBatch(waveforms, torch.tensor(lengths), sample_rate)


@pytest.mark.parametrize("clip", [np.zeros((2, 4), np.float32), np.zeros(4, np.int16)])
def test_batch_rejects_stereo_and_integer_clips(clip):
    with pytest.raises(ValueError, match=r"clips\[0\]"):
        AudioBatch.from_clips([clip], 8000)


def read_resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


@pytest.mark.skipif(sys.platform != "linux", reason="reads the resident set size from procfs")
def test_padding_takes_no_resident_memory():
    clips = [np.ones(60 * 16000, np.float32), *[np.ones(16000, np.float32)] * 191]
    initial_bytes = read_resident_bytes()
    audio = AudioBatch.from_clips(clips, 16000)
    assert read_resident_bytes() - initial_bytes < audio.waveforms.nbytes / 10
