"""Simulated clustered outcomes and recipe sweeps with known true parameters."""

import numpy as np
import pandas as pd

LETTER_COUNT = 12


def sample_cluster_accuracies(rng, mean_accuracy, correlation, cluster_count):
    """Sample each cluster's true accuracy: beta-distributed, or 0 or 1 at an intra-cluster `correlation` of 1."""
    if correlation == 0 or mean_accuracy in (0, 1):
        return np.full(cluster_count, mean_accuracy)
    if correlation == 1:
        return (rng.random(cluster_count) < mean_accuracy).astype(float)
    concentration = 1 / correlation - 1
    return rng.beta(mean_accuracy * concentration, (1 - mean_accuracy) * concentration, cluster_count)


def sample_correct_counts(rng, mean_accuracy, correlation, cluster_sizes):
    """Sample the number of correct tokens in each cluster from a beta-binomial distribution."""
    accuracies = sample_cluster_accuracies(rng, mean_accuracy, correlation, len(cluster_sizes))
    return rng.binomial(cluster_sizes, accuracies)


def sample_recipe_gains(rng, mean_gains, run_count=4, run_std=0.08, letter_std=0.05, mean_drifts=None):
    """Sample the gain table of a sweep in which each recipe has independent random effects of run and of letter.

    `mean_gains` and `mean_drifts` are keyed by recipe. As in the Latin square, each run trains 9 of the 12 letters.
    """
    cells = [(run, letter) for run in range(run_count) for letter in range(LETTER_COUNT) if (run + letter) % 4]
    runs, letters = np.array(cells).T
    shared_letter_effects = rng.normal(0, 0.1, LETTER_COUNT)[letters]
    tables = []
    for recipe, mean_gain in mean_gains.items():
        run_effects = rng.normal(0, run_std, run_count)[runs]
        letter_effects = rng.normal(0, letter_std, LETTER_COUNT)[letters]
        noise = rng.normal(0, 0.1, len(cells))
        gains = mean_gain + shared_letter_effects + run_effects + letter_effects + noise
        drifts = (mean_drifts or {}).get(recipe, 0) + rng.normal(0, 0.03, len(cells))
        tables.append(pd.DataFrame({"recipe": recipe, "pair": runs, "letter": letters, "gain": gains, "drift": drifts}))
    return pd.concat(tables)
