import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tailtune.recognisers.base import split_into_windows

SAMPLE_RATE = 16_000


@given(st.integers(1, 100_000), st.integers(0, 10))
def test_split_into_windows_partitions_audio_within_length_limit(sample_count, seed):
    audio = np.random.default_rng(seed).standard_normal(sample_count)
    windows = split_into_windows(audio, 1.0)
    assert max(map(len, windows)) <= SAMPLE_RATE
    assert np.array_equal(np.concatenate(windows), audio)


def test_split_into_windows_splits_at_silence():
    audio = np.ones(40 * SAMPLE_RATE)
    audio[25 * SAMPLE_RATE : 25 * SAMPLE_RATE + 4000] = 0
    first_window = split_into_windows(audio, 30)[0]
    assert audio[len(first_window)] == 0
