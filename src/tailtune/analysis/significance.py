"""Hypothesis tests against zero, and their correction for multiple comparisons."""

from dataclasses import dataclass
from math import inf, nan

import pandas as pd
from scipy.special import stdtr

from tailtune.analysis.intervals import UNDEFINED, Estimate, compute_t_quantile


@dataclass(frozen=True)
class HypothesisTestResult:
    """An effect estimate, and the two-sided p-value `p` for the null hypothesis that the effect is zero."""

    estimate: Estimate
    p: float


UNTESTED = HypothesisTestResult(UNDEFINED, nan)


def run_t_test(
    value: float, standard_error: float, degrees_of_freedom: int, limit: float = inf
) -> HypothesisTestResult:
    """Test `value` against zero, and clip its interval to ±`limit`, which is 1 for a difference of proportions.

    The interval and p-value are NaN unless `standard_error` and `degrees_of_freedom` are positive.
    """
    value = float(value)
    if degrees_of_freedom < 1 or not standard_error > 0:
        return HypothesisTestResult(Estimate(value, nan, nan), nan)
    half_width = float(compute_t_quantile(degrees_of_freedom) * standard_error)
    estimate = Estimate(value, max(value - half_width, -limit), min(value + half_width, limit))
    p_value = float(2 * stdtr(degrees_of_freedom, -abs(value) / standard_error))
    return HypothesisTestResult(estimate, p_value)


def adjust_holm(p_values: pd.Series) -> pd.Series:
    """Apply Holm's step-down correction. A NaN p-value stays NaN, and still counts toward the family size."""
    sorted_p_values = p_values.astype(float).sort_values()
    multipliers = list(range(len(p_values), 0, -1))
    return (sorted_p_values * multipliers).cummax().clip(upper=1).reindex(p_values.index)
