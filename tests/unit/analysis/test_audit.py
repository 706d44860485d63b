import numpy as np
import pytest
from statsmodels.stats.proportion import proportion_confint

from tailtune.analysis.audit import estimate_required_words
from tailtune.analysis.cells import classify_deficit
from tailtune.analysis.intervals import Estimate

WORD_COUNT = 20


def build_word_counts(correct_count):
    return np.arange(WORD_COUNT) < correct_count, np.ones(WORD_COUNT)


def classify_with_statsmodels(accuracy, word_count, floor):
    low, high = proportion_confint(accuracy * word_count, word_count, method="agresti_coull")
    return classify_deficit(Estimate(accuracy, low, high), floor)


@pytest.mark.parametrize("correct_count", [14, 19])
def test_required_words_are_sufficient_and_near_minimal(correct_count):
    floor = Estimate(0.95, 0.93, 0.97)
    accuracy = correct_count / WORD_COUNT
    total_word_count = WORD_COUNT + estimate_required_words(*build_word_counts(correct_count), floor)
    assert classify_with_statsmodels(accuracy, total_word_count, floor) != "undecided"
    assert classify_with_statsmodels(accuracy, int(0.75 * total_word_count), floor) == "undecided"


@pytest.mark.parametrize("correct_count", [14, 19])
def test_required_words_is_none_when_floor_interval_is_too_wide(correct_count):
    assert estimate_required_words(*build_word_counts(correct_count), Estimate(0.9, 0.5, 1.1)) is None
