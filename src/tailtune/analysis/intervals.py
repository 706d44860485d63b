"""95% confidence intervals for clustered data, which keep their width at an observed accuracy of 0 or 1."""

from dataclasses import dataclass
from math import hypot, inf, nan, sqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, stdtrit

# Prior intra-cluster correlations, which apply as far as the data do not determine the design effect.
WORD_CORRELATION = 1.0  # all takes of a word can have the same outcome
SPEAKER_CORRELATION = 0.1
MAX_INTERVAL_WIDTH = 1.5  # 150 points: a wider interval of a proportion, difference or ratio is not reported
_NORMAL_QUANTILE = 1.96


@dataclass(frozen=True)
class Estimate:
    """A point estimate with the bounds of its 95% confidence interval. An undefined number is NaN."""

    value: float
    low: float
    high: float

    def is_informative(self, max_width: float = MAX_INTERVAL_WIDTH) -> bool:
        """Return whether the interval is defined, finite and at most `max_width` wide."""
        return bool(self.high - self.low <= max_width)

    def subtract(self, other: Estimate) -> Estimate:
        """Subtract an independent estimate, combining the intervals by Newcombe's square-and-add method."""
        value = self.value - other.value
        return Estimate(
            value,
            value - hypot(self.value - self.low, other.high - other.value),
            value + hypot(self.high - self.value, other.value - other.low),
        )


class ClopperPearsonEstimate(Estimate):
    """An estimate whose interval assumes independent words. It replaces a bootstrap interval of zero width."""


UNDEFINED = Estimate(nan, nan, nan)


def compute_t_quantile(degrees_of_freedom: float) -> float:
    """Return the 97.5% quantile of Student's t distribution."""
    return float(stdtrit(degrees_of_freedom, 0.975))


def estimate_clustered_proportion(
    correct_counts: ArrayLike, token_counts: ArrayLike, prior_correlation: float = WORD_CORRELATION
) -> Estimate:
    """Estimate a proportion from per-cluster counts, by Agresti–Coull at the effective sample size."""
    return estimate_agresti_coull(*compute_effective_sample(correct_counts, token_counts, prior_correlation))


def compute_effective_sample(
    correct_counts: ArrayLike, token_counts: ArrayLike, prior_correlation: float = WORD_CORRELATION
) -> tuple[float, float]:
    """Return the pooled proportion and the effective sample size, in tokens, from counts of shape (clusters,).

    Only clusters that contain the rarer outcome carry information about the design effect. Their number is therefore
    the weight of the measured effect, against a weight of 1 for the effect that `prior_correlation` implies.
    """
    successes = np.asarray(correct_counts, dtype=float)
    cluster_sizes = np.asarray(token_counts, dtype=float)
    token_count = cluster_sizes.sum()
    cluster_count = len(cluster_sizes)
    if not token_count:
        return nan, 0.0
    proportion = successes.sum() / token_count
    design_effect = 1 + prior_correlation * ((cluster_sizes**2).sum() / token_count - 1)
    if cluster_count > 1 and 0 < proportion < 1:
        residual_sum_of_squares = ((successes - proportion * cluster_sizes) ** 2).sum()
        binomial_variance = token_count * proportion * (1 - proportion)
        measured_effect = residual_sum_of_squares / binomial_variance * cluster_count / (cluster_count - 1)
        measured_effect *= (compute_t_quantile(cluster_count - 1) / _NORMAL_QUANTILE) ** 2
        weight = min(np.count_nonzero(successes), np.count_nonzero(cluster_sizes - successes))
        design_effect = (weight * max(measured_effect, 1) + design_effect) / (weight + 1)
    return float(proportion), float(token_count / design_effect)


def estimate_agresti_coull(proportion: float, sample_size: float) -> Estimate:
    """Return `proportion` with its Agresti–Coull interval, clipped to [0, 1]. `sample_size` may be fractional."""
    if not sample_size:
        return UNDEFINED
    adjusted_size = sample_size + _NORMAL_QUANTILE**2
    center = (proportion * sample_size + _NORMAL_QUANTILE**2 / 2) / adjusted_size
    half_width = _NORMAL_QUANTILE * sqrt(center * (1 - center) / adjusted_size)
    return Estimate(proportion, max(center - half_width, 0.0), min(center + half_width, 1.0))


def estimate_clopper_pearson(event_count: int, sample_size: int) -> ClopperPearsonEstimate:
    """Estimate a proportion with the exact binomial interval, which assumes independent observations."""
    low = betaincinv(event_count, sample_size - event_count + 1, 0.025) if event_count else 0.0
    high = betaincinv(event_count + 1, sample_size - event_count, 0.975) if event_count < sample_size else 1.0
    return ClopperPearsonEstimate(event_count / sample_size, float(low), float(high))


def estimate_paired_difference(differences: ArrayLike) -> Estimate:
    """Estimate the mean of per-cluster differences in accuracy, each from −1 to 1.

    The t interval is computed after adding half a cluster at +1 and half a cluster at −1, as Agresti and Min do for
    matched pairs.
    """
    values = np.asarray(differences, dtype=float)
    if not len(values):
        return UNDEFINED
    mean = float(values.mean())
    if len(values) == 1:
        return Estimate(mean, -1.0, 1.0)
    adjusted_size = len(values) + 1
    center = values.sum() / adjusted_size
    variance = ((values**2).sum() + 1) / adjusted_size - center**2
    half_width = compute_t_quantile(adjusted_size - 2) * sqrt(variance / (adjusted_size - 1))
    return Estimate(mean, float(max(center - half_width, -1)), float(min(center + half_width, 1)))


def estimate_paired_ratio(numerators: ArrayLike, denominators: ArrayLike) -> Estimate:
    """Estimate mean(numerators) / mean(denominators) over the same clusters, with Fieller's interval.

    The numerator's variance has a lower bound, as in `estimate_paired_difference`. The interval is unbounded if the
    denominator does not differ significantly from zero.
    """
    y = np.asarray(numerators, dtype=float)
    x = np.asarray(denominators, dtype=float)
    cluster_count = len(y)
    if not cluster_count or not x.mean():
        return UNDEFINED
    ratio = float(y.mean() / x.mean())
    if cluster_count == 1:
        return Estimate(ratio, -inf, inf)
    t_quantile = compute_t_quantile(cluster_count - 1)
    # The covariance matrix of the two means, scaled by t².
    (y_variance, covariance), (_, x_variance) = np.cov(y, x) * t_quantile**2 / cluster_count
    y_variance += (t_quantile / cluster_count) ** 2
    # The bounds are the roots of quadratic · r² − 2 · linear · r + constant.
    quadratic = x.mean() ** 2 - x_variance
    linear = y.mean() * x.mean() - covariance
    constant = y.mean() ** 2 - y_variance
    if quadratic <= 0:
        return Estimate(ratio, -inf, inf)
    discriminant_root = sqrt(linear**2 - quadratic * constant)
    return Estimate(
        ratio, float((linear - discriminant_root) / quadratic), float((linear + discriminant_root) / quadratic)
    )


def serialize_estimates(metrics: dict[str, Any]) -> dict[str, Any]:
    """Convert `metrics` to the layout of summary.json.

    Each `Estimate` becomes its value, and its bounds go under `intervals`. `bounded` names the Clopper–Pearson ones.
    """
    estimates = {name: metric for name, metric in metrics.items() if isinstance(metric, Estimate)}
    return {
        **metrics,
        **{name: estimate.value for name, estimate in estimates.items()},
        "intervals": {name: [estimate.low, estimate.high] for name, estimate in estimates.items()},
        "bounded": [name for name, estimate in estimates.items() if isinstance(estimate, ClopperPearsonEstimate)],
    }
