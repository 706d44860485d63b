import pytest

from tailtune.analysis.listening import is_answer_correct


@pytest.mark.parametrize(
    ("answer", "expected"), [("fable", True), ("phable", True), ("fatal", True), ("table", False), ("?", False)]
)
def test_letter_answer_is_correct_if_it_has_the_phones_of_the_letter(answer, expected):
    assert is_answer_correct("fable", "f", answer, "en-us") == expected
