import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from tailtune.analysis.bootstrap import bootstrap_error_rate, bootstrap_group_difference
from tailtune.analysis.intervals import ClopperPearsonEstimate


def test_error_rate_without_errors_has_clopper_pearson_upper_bound():
    texts = pd.Series(np.arange(7890) // 16)
    estimate = bootstrap_error_rate(texts, pd.Series(False, texts.index))
    assert isinstance(estimate, ClopperPearsonEstimate)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((0, 0, 0.0005), abs=5e-5)


def test_error_rate_of_single_sentence_falls_back_to_clopper_pearson():
    estimate = bootstrap_error_rate(pd.Series(["one"] * 10), pd.Series(np.arange(10) < 4))
    assert isinstance(estimate, ClopperPearsonEstimate)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(binomtest(4, 10).proportion_ci()))


def test_error_rate_interval_is_unchanged_by_repeated_recordings():
    texts = ["a", "b", "c", "d"]
    errors = [True, True, False, False]
    expected = bootstrap_error_rate(pd.Series(texts), pd.Series(errors))
    assert bootstrap_error_rate(pd.Series(texts * 3), pd.Series(errors * 3)) == expected


def test_group_difference_uses_same_resamples_for_both_groups():
    # Each sentence has one word of each group, with the same outcome, so the difference is 0 in every resample.
    texts = pd.Series(np.arange(40) // 2)
    first_mask = pd.Series(np.arange(40) % 2 == 0)
    first, second, difference = bootstrap_group_difference(texts, texts < 10, first_mask, ~first_mask)
    assert first == second
    assert first.low < 0.5 < first.high
    assert (difference.value, difference.low, difference.high) == (0, 0, 0)
