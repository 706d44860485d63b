"""Random-effects meta-analysis of independent estimates of one effect."""

from math import inf, sqrt

import numpy as np

from tailtune.analysis.significance import UNTESTED, HypothesisTestResult, run_t_test

_MIN_VARIANCE = 1e-8  # keeps the inverse-variance weights finite


def fit_random_effects(effects: np.ndarray, variances: np.ndarray, limit: float = inf) -> HypothesisTestResult:
    """Pool `effects` by DerSimonian–Laird, and clip the Hartung–Knapp interval to ±`limit`.

    `effects` and their sampling `variances` have shape (studies,). Fewer than two studies give `UNTESTED`.
    """
    study_count = len(effects)
    if study_count < 2:
        return UNTESTED
    variances = variances.clip(_MIN_VARIANCE)
    weights = 1 / variances
    cochran_q = (weights * (effects - np.average(effects, weights=weights)) ** 2).sum()
    weight_scale = weights.sum() - (weights**2).sum() / weights.sum()
    between_study_variance = max(0, (cochran_q - study_count + 1) / weight_scale)

    weights = 1 / (variances + between_study_variance)
    pooled_effect = np.average(effects, weights=weights)
    variance_inflation = max(1, (weights * (effects - pooled_effect) ** 2).sum() / (study_count - 1))
    return run_t_test(pooled_effect, sqrt(variance_inflation / weights.sum()), study_count - 1, limit)
