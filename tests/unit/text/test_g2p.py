import pytest

from tailtune.errors import UserError
from tailtune.text import g2p
from tailtune.text.g2p import are_homophones, phonemize_text


def test_phonemize_text_detects_language_switch_and_removes_its_flag():
    phonemization = phonemize_text("computer", "ru")
    assert phonemization.has_language_switch
    assert "(" not in phonemization.symbols


def test_phonemize_text_reuses_backend_of_language():
    phonemize_text("first", "en-us")
    load_count = g2p._load_backend.cache_info().misses
    for number in range(50):
        phonemize_text(f"word {number}", "en-us")
    assert g2p._load_backend.cache_info().misses == load_count


def test_phonemize_text_rejects_unknown_language():
    with pytest.raises(UserError, match="espeak-ng has no language 'xx-yy'"):
        phonemize_text("word", "xx-yy")


@pytest.mark.parametrize(
    ("first", "second", "expected"), [("stile", "style", True), ("tessa", "tess", False), ("tessa", "", False)]
)
def test_are_homophones_compares_phones(first, second, expected):
    assert are_homophones(first, second, "en-us") == expected
