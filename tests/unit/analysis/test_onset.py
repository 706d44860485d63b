import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.meta_analysis import combine_effects

from tailtune.analysis.onset import (
    estimate_human_onset_effect,
    estimate_onset_effect,
    fit_mixed_onset_model,
    pool_random_effects,
)


@pytest.fixture(scope="module")
def tokens():
    """Simulate tokens whose true onset effect is −0.3."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"letter": letter, "word": word, "position": "initial", "frame": frame, "correct": rng.random() < accuracy}
        for letter in "bdfgklmnps"
        for word in range(200)
        for frame, accuracy in [("opening", 0.6), ("inside", 0.9)]
    )
    return table.assign(outcome=table["correct"].map({True: "correct", False: "deleted"}))


def assert_matches_true_effect(estimate):
    assert estimate.value == pytest.approx(-0.3, abs=0.04)
    assert 0.02 < estimate.high - estimate.low < 0.1


def test_paired_onset_effect_recovers_simulated_effect(tokens):
    assert_matches_true_effect(estimate_onset_effect(tokens))


def test_mixed_onset_model_recovers_simulated_effect(tokens):
    assert_matches_true_effect(fit_mixed_onset_model(tokens).estimate)


def test_human_onset_effect_recovers_simulated_effect(tokens):
    counts = tokens.assign(cluster=tokens["word"] % 12, tokens=1)
    assert_matches_true_effect(estimate_human_onset_effect(counts))


def test_pool_random_effects_matches_statsmodels():
    rng = np.random.default_rng(0)
    effects_by_voice = [pd.Series(rng.normal(mean, 0.1, 15)) for mean in (0.0, 0.1, 0.3)]
    means = np.array([effects.mean() for effects in effects_by_voice])
    variances = np.array([effects.sem() ** 2 for effects in effects_by_voice])
    expected = combine_effects(means, variances, method_re="dl").mean_effect_re
    assert pool_random_effects(effects_by_voice).estimate.value == pytest.approx(expected)
