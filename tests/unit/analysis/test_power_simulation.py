"""The detectable effects that a dry run prints, checked against simulated experiments."""

import numpy as np

from tailtune.analysis.cells import classify_deficit
from tailtune.analysis.intervals import Estimate, estimate_clustered_proportion, estimate_paired_difference
from tailtune.analysis.power import compute_detectable_deficit, compute_detectable_gain

EXPERIMENT_COUNT = 1000
WORD_COUNT = 40


def simulate_outcomes(probability):
    """Return Bernoulli outcomes of shape [experiments, words]."""
    return np.random.default_rng(0).random((EXPERIMENT_COUNT, WORD_COUNT)) < probability


def test_detectable_gain_has_80_percent_power():
    experiments = simulate_outcomes(compute_detectable_gain(WORD_COUNT))
    power = np.mean([estimate_paired_difference(outcomes).low > 0 for outcomes in experiments])
    assert 0.77 < power < 0.87


def test_detectable_deficit_has_80_percent_power():
    baseline = Estimate(0.95, 0.93, 0.97)
    experiments = simulate_outcomes(baseline.value - compute_detectable_deficit(WORD_COUNT, baseline))
    token_counts = np.full(WORD_COUNT, 2)
    accuracies = [estimate_clustered_proportion(token_counts * outcomes, token_counts) for outcomes in experiments]
    power = np.mean([classify_deficit(accuracy, baseline) == "fails" for accuracy in accuracies])
    assert 0.72 < power < 0.87
