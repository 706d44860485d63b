import numpy as np
import pytest
from scipy.stats import binomtest
from statsmodels.stats.proportion import proportion_confint

from tailtune.analysis.intervals import (
    Estimate,
    estimate_clopper_pearson,
    estimate_clustered_proportion,
    estimate_paired_difference,
    estimate_paired_ratio,
)


@pytest.mark.parametrize("correct_count", [0, 30])
def test_clustered_proportion_matches_agresti_coull_for_independent_tokens(correct_count):
    estimate = estimate_clustered_proportion(np.arange(30) < correct_count, np.ones(30))
    expected_bounds = proportion_confint(correct_count, 30, method="agresti_coull")
    assert (estimate.low, estimate.high) == pytest.approx(expected_bounds, abs=1e-3)


@pytest.mark.parametrize("event_count", [0, 4, 10])
def test_clopper_pearson_matches_scipy(event_count):
    estimate = estimate_clopper_pearson(event_count, 10)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(binomtest(event_count, 10).proportion_ci()))


def test_paired_difference_of_one_cluster_spans_full_range():
    assert estimate_paired_difference([0.5]) == Estimate(0.5, -1, 1)


@pytest.mark.parametrize(("numerators", "denominators"), [([1], [2]), ([1, 1, -1], [2, 2, -2])])
def test_paired_ratio_is_unbounded_when_denominator_may_be_zero(numerators, denominators):
    assert estimate_paired_ratio(numerators, denominators) == Estimate(0.5, -np.inf, np.inf)
