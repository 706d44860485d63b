import numpy as np
import pandas as pd
import pytest
from scipy.stats import permutation_test

from tailtune.analysis.gate import (
    MAX_CANDIDATES,
    MIN_WORDS,
    can_accept_any_candidate,
    compute_sign_flip_p_value,
    find_rejection_reason,
    select_candidate,
)

# Correct words out of 50, by (ruler, letter). The letter p is the target, and b is untouched.
START_COUNTS = {("first", "p"): 5, ("first", "b"): 50, ("second", "p"): 20, ("second", "b"): 50}
IMPROVED_COUNTS = {**START_COUNTS, ("first", "p"): 45}


def build_tokens(correct_counts):
    return pd.DataFrame(
        {"ruler": ruler, "letter": letter, "word": word, "outcome": "correct" if word < correct_count else "deleted"}
        for (ruler, letter), correct_count in correct_counts.items()
        for word in range(50)
    )


def build_word_counts(correct_word_count):
    return pd.Series(np.arange(20) < correct_word_count).astype(int)


def test_sign_flip_p_value_matches_scipy_permutation_test():
    differences = np.array([2, 1, -1, 2, 0, 1, -2, 2, 1])
    expected = permutation_test([differences], np.sum, permutation_type="samples", alternative="greater").pvalue
    assert compute_sign_flip_p_value(differences) == pytest.approx(expected)


@pytest.mark.parametrize(("word_count", "expected"), [(MIN_WORDS, True), (MIN_WORDS - 1, False)])
def test_can_accept_any_candidate_requires_min_words(word_count, expected):
    start_counts = pd.Series([0] * word_count)
    token_counts = pd.Series([2] * word_count)
    assert can_accept_any_candidate(start_counts, token_counts, MAX_CANDIDATES) == expected


def test_select_candidate_returns_most_accurate_significant_candidate():
    candidate_counts = {"copy": build_word_counts(10), "trained": build_word_counts(15), "blend": build_word_counts(1)}
    selected, _ = select_candidate(build_word_counts(0), candidate_counts)
    assert selected == "trained"


def test_select_candidate_applies_bonferroni_correction():
    candidate_counts = {"copy": build_word_counts(5), "blend": build_word_counts(0)}  # uncorrected, 1/32 is significant
    assert select_candidate(build_word_counts(0), candidate_counts) == (None, {"copy": 2 / 32, "blend": 1})


def test_find_regression_accepts_improved_target_letter():
    assert find_rejection_reason(build_tokens(START_COUNTS), build_tokens(IMPROVED_COUNTS), ["p"]) is None


def test_find_regression_reports_drift_of_untouched_letters():
    kept_tokens = build_tokens({**IMPROVED_COUNTS, ("first", "b"): 35})
    assert "untouched letters lose 30.0" in find_rejection_reason(build_tokens(START_COUNTS), kept_tokens, ["p"])


def test_find_regression_reports_loss_under_second_ruler():
    kept_tokens = build_tokens({**IMPROVED_COUNTS, ("second", "p"): 10})
    assert "under second" in find_rejection_reason(build_tokens(START_COUNTS), kept_tokens, ["p"])
