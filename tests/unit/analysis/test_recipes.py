import numpy as np

from helpers.simulation import sample_recipe_gains
from tailtune.analysis.recipes import select_best_recipe


def test_select_best_recipe_detects_large_difference():
    gains = sample_recipe_gains(np.random.default_rng(0), {"a": 0.2, "b": 0.9, "c": 0.3})
    assert select_best_recipe(gains) == ("b", "")


def test_select_best_recipe_requires_two_shared_seeds():
    gains = sample_recipe_gains(np.random.default_rng(0), {"a": 0.2, "b": 0.9}, run_count=1)
    assert select_best_recipe(gains) == (None, "recipes are compared on at least two seeds that they share")


def test_select_best_recipe_excludes_recipe_above_drift_limit():
    gains = sample_recipe_gains(np.random.default_rng(0), {"a": 0.5, "b": 0.9}, mean_drifts={"b": -0.3})
    assert select_best_recipe(gains) == ("a", "")


def test_select_best_recipe_names_only_tied_recipes():
    gains = sample_recipe_gains(np.random.default_rng(0), {"a": 0.9, "b": 0.9, "weak": 0.1})
    assert select_best_recipe(gains) in [
        (None, "a leads, but cannot be told from b"),
        (None, "b leads, but cannot be told from a"),
    ]
