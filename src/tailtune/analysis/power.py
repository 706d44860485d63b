"""Minimum detectable effects at 80% power, for a number of probe words.

Each word counts as one token, which assumes that all its carrier phrases and takes have the same outcome.
"""

from collections.abc import Sequence
from math import nan

import numpy as np
from scipy.stats import binom

from tailtune.analysis.cells import classify_deficit
from tailtune.analysis.intervals import Estimate, estimate_agresti_coull, estimate_paired_difference

POWER = 0.8
_PROBABILITY_GRID = np.linspace(0, 1, 101)


def _find_detectable_probabilities(is_significant: Sequence[bool]) -> np.ndarray:
    """Return the success probabilities at which a binomial sample is significant with probability `POWER` or more.

    `is_significant[k]` is the decision for k successes, from 0 to the number of words.
    """
    word_count = len(is_significant) - 1
    significant_counts = np.flatnonzero(is_significant)
    powers = binom.pmf(significant_counts[:, None], word_count, _PROBABILITY_GRID).sum(0)
    return _PROBABILITY_GRID[powers >= POWER]


def compute_detectable_deficit(word_count: int, floor: Estimate) -> float:
    """Return the smallest accuracy deficit below `floor` that makes a letter fail, or NaN if none does."""
    is_failing = [
        classify_deficit(estimate_agresti_coull(correct_count / word_count, word_count), floor) == "fails"
        for correct_count in range(word_count + 1)
    ]
    accuracies = _find_detectable_probabilities(is_failing)
    return floor.value - accuracies.max() if len(accuracies) else nan


def compute_detectable_gain(word_count: int) -> float:
    """Return the smallest accuracy gain whose paired interval excludes zero, or NaN. No word may get worse."""
    is_significant = [
        estimate_paired_difference(np.arange(word_count) < improved_count).low > 0
        for improved_count in range(word_count + 1)
    ]
    gains = _find_detectable_probabilities(is_significant)
    return float(gains.min()) if len(gains) else nan
