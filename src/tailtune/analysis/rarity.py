"""Regression of a letter's accuracy on its count in the voice's training text."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tailtune.analysis.intervals import Estimate
from tailtune.analysis.significance import UNTESTED, HypothesisTestResult
from tailtune.analysis.tokens import filter_scorable_tokens

RARE_LETTER_COUNT = 100  # letters with fewer occurrences in the training text are also reported as a group


def count_tokens_by_letter(tokens: pd.DataFrame, training_counts: Mapping[str, int]) -> pd.DataFrame:
    """Tabulate each letter's `correct` tokens, scorable `tokens`, and occurrences in the training text (`seen`)."""
    letters = filter_scorable_tokens(tokens).groupby("letter")["correct"].agg(correct="sum", tokens="size")
    return letters.assign(seen=[training_counts.get(letter, 0) for letter in letters.index])


def fit_rarity_slope(letters: pd.DataFrame) -> HypothesisTestResult:
    """Fit the log-odds of a correct token per decade of training count, by quasi-binomial regression.

    `letters` is the result of `count_tokens_by_letter`. Letters that are absent from the training text are ignored.
    """
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    letters = letters[letters["seen"] > 0]
    accuracies = letters["correct"] / letters["tokens"]
    if letters["seen"].nunique() < 3 or accuracies.between(0, 1, "neither").sum() < 2:
        return UNTESTED
    design_matrix = np.c_[np.ones(len(letters)), np.log10(letters["seen"])]
    weights = letters["tokens"].to_numpy()
    model = GLM(accuracies.to_numpy(), design_matrix, family=families.Binomial(), var_weights=weights)
    fit = model.fit(scale="X2", use_t=True)
    low, high = fit.conf_int()[1]
    return HypothesisTestResult(Estimate(float(fit.params[1]), float(low), float(high)), float(fit.pvalues[1]))
