import pytest

from tailtune.probing.scoring import classify_phone_outcomes
from tailtune.text.spans import Span


@pytest.mark.parametrize(
    ("hypothesis", "inventory_phone", "expected_outcome", "expected_relaxed"),
    [
        ("a tʰ i", "tʰ", "correct", True),
        ("s a tʰ i s", "tʰ", "correct", True),
        ("a ʈ i", "tʰ", "substituted", True),
        ("a k i", "tʰ", "substituted", False),
        ("a i", "tʰ", "deleted", False),
        ("", "tʰ", "deleted", False),
        ("a t i", "t", "unjudgeable", True),
    ],
)
def test_classify_phone_outcomes_scores_strict_and_relaxed(
    hypothesis, inventory_phone, expected_outcome, expected_relaxed
):
    span = Span("t", "ati", "medial", 1, start=1, phones=("tʰ",))
    (token,) = classify_phone_outcomes(["a", "tʰ", "i"], hypothesis.split(), [span], frozenset([inventory_phone]))
    assert token["outcome"] == expected_outcome
    assert token["relaxed"] == expected_relaxed
