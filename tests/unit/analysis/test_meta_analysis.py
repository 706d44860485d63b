import numpy as np
import pytest
from statsmodels.stats.meta_analysis import combine_effects

from tailtune.analysis.meta_analysis import fit_random_effects
from tailtune.analysis.significance import UNTESTED


def test_fit_random_effects_matches_statsmodels_hartung_knapp_interval():
    effects = np.array([0.0, 0.1, 0.5])
    variances = np.array([0.001, 0.002, 0.02])
    expected = combine_effects(effects, variances, method_re="dl")
    assert expected.scale_hksj_re > 1  # statsmodels does not bound this factor below by 1
    _, _, _, expected_bounds = expected.conf_int(use_t=True)
    estimate = fit_random_effects(effects, variances).estimate
    assert estimate.value == pytest.approx(expected.mean_effect_re)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected_bounds))


def test_fit_random_effects_requires_two_studies():
    assert fit_random_effects(np.array([0.1]), np.array([0.01])) is UNTESTED
