import pytest

from tailtune.voices.base import Layout


@pytest.mark.parametrize(
    ("layout", "ids", "expected"),
    [
        (Layout(), [7, 8], [7, 8]),
        (Layout(blank=0), [7, 8], [0, 7, 0, 8, 0]),
        (Layout(blank=0, begin=(1,), end=(2,)), [7], [1, 0, 7, 0, 2]),
        (Layout(blank=0, begin=(1,), end=(2,)), [], [1, 0, 2]),
    ],
)
def test_add_special_ids_inserts_blanks_and_delimiters(layout, ids, expected):
    assert layout.add_special_ids(ids) == expected


def test_split_sentences_splits_between_end_and_begin():
    assert Layout(begin=(1,), end=(2,)).split_sentences([1, 7, 2, 1, 8, 2]) == [[1, 7, 2], [1, 8, 2]]


def test_split_sentences_returns_one_sentence_without_delimiters():
    assert Layout(blank=0).split_sentences([1, 7, 2, 1, 8, 2]) == [[1, 7, 2, 1, 8, 2]]
