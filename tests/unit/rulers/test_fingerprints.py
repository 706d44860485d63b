from itertools import pairwise

import numpy as np
import pytest

from helpers.corpus_files import make_tone_bursts
from tailtune.rulers.fingerprints import hash_audio

MAX_MATCHING_DISTANCE = 16  # bits, up to which `find_matching_utterances` reports a match


@pytest.fixture(scope="module")
def signals():
    return [make_tone_bursts(seed) for seed in range(20)]


def compute_hamming_distance(first_audio, second_audio):
    return (hash_audio(first_audio) ^ hash_audio(second_audio)).bit_count()


def test_audio_hash_is_robust_to_gain_and_padding(signals):
    rng = np.random.default_rng(0)
    distances = []
    for signal in signals:
        gain = rng.uniform(0.01, 2)
        padding = rng.integers(0, 20000, size=2)
        distances.append(compute_hamming_distance(signal, np.pad(gain * signal, padding)))
    assert max(distances) <= MAX_MATCHING_DISTANCE
    assert np.mean(distances) <= MAX_MATCHING_DISTANCE / 4


def test_audio_hash_separates_different_signals(signals):
    distances = [compute_hamming_distance(first, second) for first, second in pairwise(signals)]
    assert min(distances) > 1.5 * MAX_MATCHING_DISTANCE
