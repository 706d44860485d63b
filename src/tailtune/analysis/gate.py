"""The acceptance test of E4: an embedding row is replaced only by a significantly more accurate candidate."""

from collections.abc import Mapping
from math import ceil, log2

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tailtune.analysis.cells import count_tokens_by_word
from tailtune.analysis.intervals import estimate_paired_difference

ALPHA = 0.05  # family-wise false positive rate over the candidates of one row
MAX_CANDIDATES = 4  # per row: trained, copy, blend and rescaled
MIN_WORDS = ceil(log2(MAX_CANDIDATES / ALPHA))  # with fewer, even a gain on every word is not significant
MAX_DRIFT = 0.02  # tolerated loss of accuracy on untouched letters


def compute_sign_flip_p_value(differences: ArrayLike) -> float:
    """Return the exact one-sided p-value of a sign-flip permutation test on the sum of integer `differences`."""
    values = np.asarray(differences, dtype=int)
    # probabilities[k] is the probability that the positive differences sum to k when every sign is random.
    probabilities = np.ones(1)
    for magnitude in np.abs(values[values != 0]):
        probabilities = (np.pad(probabilities, (0, magnitude)) + np.pad(probabilities, (magnitude, 0))) / 2
    observed_sum = values[values > 0].sum()
    return float(probabilities[observed_sum:].sum())


def can_accept_any_candidate(start_counts: pd.Series, token_counts: pd.Series, candidate_count: int) -> bool:
    """Return whether a candidate with no errors would be accepted. If not, no candidate needs to be scored.

    `start_counts` are the correct tokens per word with the initial row, out of `token_counts`.
    """
    return compute_sign_flip_p_value(token_counts - start_counts) <= ALPHA / candidate_count


def select_candidate(
    start_counts: pd.Series, candidate_counts: Mapping[str, pd.Series]
) -> tuple[str | None, dict[str, float]]:
    """Select the most accurate candidate among those that are significantly better than the initial row.

    The counts are correct tokens per word. Return the candidate's name or None, and all Bonferroni-corrected p-values.
    """
    p_values = {
        name: min(1.0, len(candidate_counts) * compute_sign_flip_p_value(counts - start_counts))
        for name, counts in candidate_counts.items()
    }
    accepted_names = [name for name, p_value in p_values.items() if p_value <= ALPHA]
    best_name = max(accepted_names, key=lambda name: candidate_counts[name].sum(), default=None)
    return best_name, p_values


def find_rejection_reason(
    start_tokens: pd.DataFrame, kept_tokens: pd.DataFrame, target_letters: list[str]
) -> str | None:
    """Return the reason to reject the accepted rows as a set, or None if no ruler measures a regression.

    Both tables have the selection tokens of `target_letters` and of untouched letters.
    """
    for ruler, ruler_tokens in start_tokens.groupby("ruler", sort=False):
        start_counts, token_counts = count_tokens_by_word(ruler_tokens)
        kept_counts, _ = count_tokens_by_word(kept_tokens[kept_tokens["ruler"] == ruler])
        changes = (kept_counts - start_counts) / token_counts
        if changes.mean() < 0:
            return f"under {ruler}, the voice as a whole loses {-100 * changes.mean():.1f} points"
        is_target = changes.index.get_level_values("letter").isin(target_letters)
        drift = estimate_paired_difference(changes[~is_target])
        if drift.high < -MAX_DRIFT:
            return f"under {ruler}, untouched letters lose {-100 * drift.value:.1f} points"
    return None
