"""Coverage, power and false positive rates of the statistical procedures, by seeded simulation."""

import numpy as np
import pandas as pd
import pytest

from helpers.simulation import sample_correct_counts, sample_recipe_gains
from tailtune.analysis.bootstrap import bootstrap_error_rate
from tailtune.analysis.cells import classify_deficit
from tailtune.analysis.gate import MAX_CANDIDATES, select_candidate
from tailtune.analysis.intervals import (
    SPEAKER_CORRELATION,
    estimate_clustered_proportion,
    estimate_paired_difference,
    estimate_paired_ratio,
)
from tailtune.analysis.recipes import select_best_recipe

MIN_COVERAGE = 0.93
PLAIN_ACCURACY = 0.9
GATE_WORD_COUNT = 40  # as in probe=gate, with each word in two carrier phrases


def estimate_probability(run_trial, trial_count=1500):
    """Return the proportion of trials in which `run_trial(rng)` is true."""
    rng = np.random.default_rng(0)
    return np.mean([run_trial(rng) for _ in range(trial_count)])


def simulate_floor(rng, accuracy):
    speaker_sizes = rng.poisson(8, 32) + 1
    correct_counts = sample_correct_counts(rng, accuracy, 0.05, speaker_sizes)
    return estimate_clustered_proportion(correct_counts, speaker_sizes, SPEAKER_CORRELATION)


def simulate_voice_accuracy(rng, accuracy, correlation, word_count, take_count):
    word_sizes = np.full(word_count, take_count)
    return estimate_clustered_proportion(sample_correct_counts(rng, accuracy, correlation, word_sizes), word_sizes)


def sample_word_accuracies(rng, accuracy_before, accuracy_after, word_count):
    """Sample per-word accuracies of the new spelling before and after training, and of the plain spelling."""
    word_sizes = np.full(word_count, 2)
    accuracies = (accuracy_before, accuracy_after, PLAIN_ACCURACY)
    return [sample_correct_counts(rng, accuracy, 0.5, word_sizes) / 2 for accuracy in accuracies]


def contains_value(estimate, true_value):
    return estimate.low - 1e-9 <= true_value <= estimate.high + 1e-9


def estimate_failure_probability(accuracy, correlation, take_count):
    """Return how often a cell of 20 words fails against a floor of 95%."""

    def run_trial(rng):
        estimate = simulate_voice_accuracy(rng, accuracy, correlation, 20, take_count)
        return classify_deficit(estimate, simulate_floor(rng, 0.95)) == "fails"

    return estimate_probability(run_trial)


def estimate_acceptance_probability(start_accuracy, candidate_accuracies, correlation):
    """Return how often the gate accepts any candidate."""
    word_sizes = np.full(GATE_WORD_COUNT, 2)

    def run_trial(rng):
        start_counts, *candidate_counts = [
            pd.Series(sample_correct_counts(rng, accuracy, correlation, word_sizes))
            for accuracy in [start_accuracy, *candidate_accuracies]
        ]
        selected, _ = select_candidate(start_counts, dict(enumerate(candidate_counts)))
        return selected is not None

    return estimate_probability(run_trial, trial_count=600)


@pytest.mark.parametrize("accuracy", [0.02, 0.15, 0.5, 0.85, 0.98])
@pytest.mark.parametrize(
    ("word_count", "take_count", "correlation"), [(4, 2, 0.5), (6, 6, 0.8), (20, 1, 0), (20, 4, 0.3), (40, 4, 1)]
)
def test_clustered_proportion_interval_has_nominal_coverage(accuracy, word_count, take_count, correlation):
    def run_trial(rng):
        return contains_value(simulate_voice_accuracy(rng, accuracy, correlation, word_count, take_count), accuracy)

    assert estimate_probability(run_trial) >= MIN_COVERAGE


@pytest.mark.parametrize(("accuracy", "floor"), [(0.02, 0.95), (0.55, 0.95), (0.85, 0.95), (0.99, 0.99), (0.3, 0.4)])
@pytest.mark.parametrize("word_count", [5, 20])
def test_difference_from_floor_interval_has_nominal_coverage(accuracy, floor, word_count):
    def run_trial(rng):
        estimate = simulate_voice_accuracy(rng, accuracy, 0.5, word_count, 2)
        return contains_value(estimate.subtract(simulate_floor(rng, floor)), accuracy - floor)

    assert estimate_probability(run_trial) >= MIN_COVERAGE


@pytest.mark.parametrize(("accuracy_before", "accuracy_after"), [(0.02, 0.98), (0.05, 0.5), (0.97, 0.97), (0.9, 0.99)])
@pytest.mark.parametrize("word_count", [8, 36])
def test_paired_difference_interval_has_nominal_coverage(accuracy_before, accuracy_after, word_count):
    def run_trial(rng):
        before, after, _ = sample_word_accuracies(rng, accuracy_before, accuracy_after, word_count)
        return contains_value(estimate_paired_difference(after - before), accuracy_after - accuracy_before)

    assert estimate_probability(run_trial) >= MIN_COVERAGE


@pytest.mark.parametrize(("accuracy_before", "accuracy_after"), [(0.02, 0.98), (0.05, 0.5)])
@pytest.mark.parametrize("word_count", [8, 36])
def test_paired_ratio_interval_has_nominal_coverage(accuracy_before, accuracy_after, word_count):
    true_gain = (accuracy_after - accuracy_before) / (PLAIN_ACCURACY - accuracy_before)

    def run_trial(rng):
        before, after, plain = sample_word_accuracies(rng, accuracy_before, accuracy_after, word_count)
        return contains_value(estimate_paired_ratio(after - before, plain - before), true_gain)

    assert estimate_probability(run_trial) >= MIN_COVERAGE


def test_bootstrap_interval_has_nominal_coverage_with_clustered_errors():
    sentence_count = 150
    sentence_length = 12
    texts = pd.Series(np.arange(sentence_count).repeat(sentence_length))

    def run_trial(rng):
        uniform_samples = rng.random(len(texts))
        error_probabilities = rng.beta(0.5, 4.5, sentence_count).repeat(sentence_length)  # with mean 0.1
        return contains_value(bootstrap_error_rate(texts, pd.Series(uniform_samples < error_probabilities)), 0.1)

    assert 0.91 <= estimate_probability(run_trial, trial_count=200) <= 0.99


@pytest.mark.parametrize(("take_count", "correlation"), [(1, 0), (2, 0.5), (2, 1)])
def test_cell_verdict_detects_40_point_deficit_with_80_percent_power(take_count, correlation):
    assert estimate_failure_probability(0.55, correlation, take_count) >= 0.8


def test_cell_verdict_limits_false_positives_at_failure_margin():
    assert estimate_failure_probability(0.85, correlation=0.5, take_count=2) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0, 0.5, 1])
@pytest.mark.parametrize("accuracy", [0.1, 0.5, 0.85])
def test_gate_limits_false_positives_at_default_word_count(accuracy, correlation):
    assert estimate_acceptance_probability(accuracy, [accuracy] * MAX_CANDIDATES, correlation) <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0, 0.5, 1])
@pytest.mark.parametrize(("start_accuracy", "min_power"), [(0.05, 0.9), (0.45, 0.8)])
def test_gate_accepts_better_candidate_at_default_word_count(start_accuracy, min_power, correlation):
    assert estimate_acceptance_probability(start_accuracy, [0.85, 0.05, 0.05, 0.05], correlation) >= min_power


@pytest.mark.slow
@pytest.mark.parametrize(("run_std", "letter_std"), [(0.15, 0), (0.05, 0.15)])
def test_select_best_recipe_limits_false_positives_for_equal_recipes(run_std, letter_std):
    def run_trial(rng):
        gains = sample_recipe_gains(rng, {"a": 0.7, "b": 0.7}, run_std=run_std, letter_std=letter_std)
        best_recipe, _ = select_best_recipe(gains)
        return best_recipe is not None

    assert estimate_probability(run_trial, trial_count=300) <= 0.07
