"""The onset effect in synthetic and human speech, and the effects of its remedies.

The onset effect is the accuracy of a word-initial consonant at the start of an utterance, minus its accuracy inside a
sentence.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tailtune.analysis.intervals import UNDEFINED, Estimate, estimate_paired_difference
from tailtune.analysis.meta_analysis import fit_random_effects
from tailtune.analysis.significance import UNTESTED, HypothesisTestResult, run_t_test
from tailtune.analysis.tokens import FRAMES, compute_word_accuracies

NO_REMEDY = "none"


def _compute_word_effects(tokens: pd.DataFrame) -> pd.Series:
    """Compute the onset effect of each (letter, word) that has scorable tokens in both carrier phrases."""
    initial_tokens = tokens[tokens["position"] == "initial"]
    accuracies = compute_word_accuracies(initial_tokens, "frame").reindex(columns=list(FRAMES))
    return (accuracies["opening"] - accuracies["inside"]).dropna()


def estimate_onset_effect(tokens: pd.DataFrame) -> Estimate:
    """Estimate a voice's onset effect, paired by word."""
    return estimate_paired_difference(_compute_word_effects(tokens))


def fit_mixed_onset_model(tokens: pd.DataFrame) -> HypothesisTestResult:
    """Test the onset effect by a linear mixed model with a random effect per letter. Pairing removes word effects."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    effects = _compute_word_effects(tokens)
    letters = effects.index.get_level_values("letter")
    if letters.nunique() < 3 or effects.groupby(letters).var().fillna(0).eq(0).all():
        return UNTESTED
    # statsmodels warns when the between-letter variance is zero, which is a valid result.
    with warnings.catch_warnings(action="ignore"):
        fit = MixedLM(effects.to_numpy(), np.ones(len(effects)), letters.to_numpy()).fit(method="powell")
    return run_t_test(fit.fe_params[0], fit.bse_fe[0], letters.nunique() - 1, limit=1.0)


def estimate_human_onset_effect(counts: pd.DataFrame) -> Estimate:
    """Estimate the onset effect from the `counts` of a floor (human baseline).

    Human words are not paired, so utterance-initial tokens are compared with the same letters inside sentences.
    """
    initial = counts[counts["position"] == "initial"]
    inside = initial[initial["frame"] == "inside"].groupby("letter")[["correct", "tokens"]].sum()
    opening = initial[(initial["frame"] == "opening") & initial["letter"].isin(inside.index)]
    if opening.empty:
        return UNDEFINED
    expected_correct = opening["tokens"] * opening["letter"].map(inside["correct"] / inside["tokens"])
    opening = opening.assign(excess=opening["correct"] - expected_correct)
    cluster_sums = opening.groupby("cluster")[["excess", "tokens"]].sum()
    if len(cluster_sums) < 2:
        return UNDEFINED
    effect = cluster_sums["excess"].sum() / cluster_sums["tokens"].sum()
    residuals = cluster_sums["excess"] - effect * cluster_sums["tokens"]
    standard_error = residuals.sem() / cluster_sums["tokens"].mean()
    return run_t_test(effect, standard_error, len(cluster_sums) - 1, limit=1.0).estimate


def compute_remedy_effects(tokens: pd.DataFrame) -> pd.DataFrame:
    """Compute the gain in utterance-initial accuracy over `NO_REMEDY`, as a table of shape (letters, remedies)."""
    accuracies = compute_word_accuracies(tokens[tokens["frame"] == "opening"], "remedy")
    word_effects = accuracies.drop(columns=NO_REMEDY).sub(accuracies[NO_REMEDY], axis=0)
    return word_effects.groupby("letter").mean()


def estimate_mean_over_letters(effects: ArrayLike) -> HypothesisTestResult:
    """Run a one-sample t-test on per-letter differences in accuracy, ignoring NaN."""
    values = pd.Series(effects).dropna()
    return run_t_test(values.mean(), values.sem(), len(values) - 1, limit=1.0)


def pool_random_effects(effects_by_voice: Sequence[pd.Series]) -> HypothesisTestResult:
    """Pool per-letter differences in accuracy over voices, with each voice as one study of a meta-analysis."""
    means = np.array([effects.mean() for effects in effects_by_voice])
    variances = np.array([effects.sem() ** 2 for effects in effects_by_voice])
    return fit_random_effects(means, variances, limit=1.0)
