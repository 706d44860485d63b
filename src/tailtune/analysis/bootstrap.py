"""Percentile bootstrap intervals of word error rates, with sentences as clusters.

Every argument is a Series with one element per word. `texts` is the text of the word's sentence, so that repeated
recordings of a sentence are resampled together. A `mask` selects the words of a rate's denominator.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tailtune.analysis.intervals import UNDEFINED, ClopperPearsonEstimate, Estimate, estimate_clopper_pearson

_RESAMPLE_COUNT = 4000
_RESAMPLES_PER_BATCH = 100  # bounds the memory of the index array


def bootstrap_error_rate(texts: pd.Series, errors: pd.Series, mask: pd.Series | None = None) -> Estimate:
    """Estimate the proportion of boolean `errors` among the words in `mask` (by default, all).

    If the bootstrap interval has zero width, return a `ClopperPearsonEstimate`.
    """
    if mask is None:
        mask = pd.Series(True, texts.index)
    if not mask.any():
        return UNDEFINED
    estimate = _bootstrap_mean(texts, errors, mask)
    if estimate.low < estimate.high:
        return estimate
    return estimate_clopper_pearson(int(errors[mask].sum()), int(mask.sum()))


def bootstrap_paired_difference(
    texts: pd.Series, errors_before: pd.Series, errors_after: pd.Series, mask: pd.Series
) -> Estimate:
    """Estimate the error rate after minus the error rate before, on the same words.

    If the bootstrap interval has zero width, return a `ClopperPearsonEstimate` from the discordant words.
    """
    if not mask.any():
        return UNDEFINED
    differences = errors_after.astype(int) - errors_before.astype(int)
    estimate = _bootstrap_mean(texts, differences, mask)
    if estimate.low < estimate.high:
        return estimate
    word_count = int(mask.sum())
    worsened = estimate_clopper_pearson(int((differences[mask] == 1).sum()), word_count)
    improved = estimate_clopper_pearson(int((differences[mask] == -1).sum()), word_count)
    difference = worsened.subtract(improved)
    return ClopperPearsonEstimate(difference.value, difference.low, difference.high)


def bootstrap_group_difference(
    texts: pd.Series, errors: pd.Series, first_mask: pd.Series, second_mask: pd.Series
) -> tuple[Estimate, Estimate, Estimate]:
    """Estimate the error rates of two groups of words, and the first minus the second.

    The difference is bootstrapped if both rates are. Otherwise their intervals are combined as independent.
    """
    first = bootstrap_error_rate(texts, errors, first_mask)
    second = bootstrap_error_rate(texts, errors, second_mask)
    difference = first.subtract(second)
    if _is_bootstrapped(first) and _is_bootstrapped(second):
        first_resamples, second_resamples = _resample_means(texts, errors, [first_mask, second_mask])
        difference = _build_percentile_estimate(difference.value, first_resamples - second_resamples)
    return first, second, difference


def _is_bootstrapped(estimate: Estimate) -> bool:
    return estimate is not UNDEFINED and not isinstance(estimate, ClopperPearsonEstimate)


def _bootstrap_mean(texts: pd.Series, values: pd.Series, mask: pd.Series) -> Estimate:
    (resampled_means,) = _resample_means(texts, values, [mask])
    return _build_percentile_estimate(values[mask].mean(), resampled_means)


def _resample_means(texts: pd.Series, values: pd.Series, masks: Sequence[pd.Series]) -> np.ndarray:
    """Return the mean of `values` under each mask in the same resamples, with shape (masks, `_RESAMPLE_COUNT`).

    A mean is NaN in a resample that has no word in the mask.
    """
    cluster_indices, _ = pd.factorize(texts)
    cluster_count = texts.nunique()
    numerators = [np.bincount(cluster_indices, values * mask, cluster_count) for mask in masks]
    denominators = [np.bincount(cluster_indices, mask, cluster_count) for mask in masks]
    cluster_sums = np.stack([*numerators, *denominators])

    rng = np.random.default_rng(0)
    batches = []
    for _ in range(_RESAMPLE_COUNT // _RESAMPLES_PER_BATCH):
        sampled_clusters = rng.integers(cluster_count, size=(_RESAMPLES_PER_BATCH, cluster_count))
        batches.append(cluster_sums[:, sampled_clusters].sum(axis=2))
    resampled_numerators, resampled_denominators = np.split(np.hstack(batches), 2)
    with np.errstate(invalid="ignore"):
        return resampled_numerators / resampled_denominators


def _build_percentile_estimate(value: float, resampled_values: np.ndarray) -> Estimate:
    low, high = np.nanpercentile(resampled_values, [2.5, 97.5])
    return Estimate(float(value), float(low), float(high))
