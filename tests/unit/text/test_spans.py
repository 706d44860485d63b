import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailtune.text.g2p import phonemize_text
from tailtune.text.spans import find_text_spans, find_word_spans


@pytest.mark.parametrize(
    ("word", "language", "expected"),
    [
        ("cats", "en-us", [("c", "initial", "k"), ("t", "medial", "t"), ("s", "final", "s")]),
        ("box", "en-us", [("b", "initial", "b"), ("x", "final", "k s")]),
        ("ship", "en-us", [("s", "initial", "digraph"), ("h", "medial", "digraph"), ("p", "final", "p")]),
        ("happy", "en-us", [("h", "initial", "h"), ("p", "medial", "digraph"), ("p", "medial", "digraph")]),
        ("zug", "de", [("z", "initial", "ts"), ("g", "final", "k")]),
        ("дом", "ru", [("д", "initial", "d"), ("м", "final", "m")]),
        ("कमल", "hi", [("क", "initial", "k"), ("म", "medial", "m"), ("ल", "final", "l")]),
        ("खाना", "hi", [("ख", "initial", "kʰ"), ("न", "medial", "n")]),
        ("ज़मीन", "hi", [("ज़", "initial", "z"), ("म", "medial", "m"), ("न", "final", "n")]),
        ("কলম", "bn", [("ক", "initial", "k"), ("ল", "medial", "l"), ("ম", "final", "m")]),
    ],
)
def test_word_spans_match_worked_examples(word, language, expected):
    spans = find_word_spans(word, language)
    actual = [(span.letter, span.position, " ".join(span.phones) or span.excluded) for span in spans]
    assert actual[: len(expected)] == expected


@pytest.mark.parametrize("word", ["knee", "hour"])
def test_word_spans_assign_no_phones_to_silent_letter(word):
    assert not find_word_spans(word, "en-us")[0].phones


def test_word_spans_exclude_language_switch():
    assert {span.excluded for span in find_word_spans("computer", "ru")} == {"language_switch"}


@pytest.mark.parametrize(("text", "language"), [("Schöne Grüße", "de"), ("Мой ёж", "ru"), ("El niño", "es")])
def test_text_spans_are_invariant_to_case_and_normalization_form(text, language):
    expected = find_text_spans(text.lower(), language)
    assert any(span.phones for span in expected)
    assert find_text_spans(unicodedata.normalize("NFD", text), language) == expected


def test_text_spans_stay_aligned_after_merged_words_and_expanded_number():
    text = "Out of the 1984 films, that is a gem."
    last_span = find_text_spans(text, "en-us")[-1]
    assert last_span.word == "gem"
    assert last_span.phones == ("m",)
    assert last_span.start == len(phonemize_text(text, "en-us").phones) - 1


@given(st.lists(st.sampled_from(["the", "black", "cats", "of", "Philip", "42", "well,", "x-ray", "don't"]), max_size=8))
def test_text_spans_index_their_letters_and_phones_in_order(words):
    text = " ".join(words)
    text_phones = phonemize_text(text, "en-us").phones
    phone_indices = []
    for span in find_text_spans(text, "en-us"):
        assert text[span.offset].lower() == span.letter
        assert tuple(text_phones[index] for index in span.indices) == span.phones
        phone_indices += span.indices
    assert phone_indices == sorted(set(phone_indices))
