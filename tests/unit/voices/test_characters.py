import unicodedata

from tailtune.voices.base import Layout
from tailtune.voices.characters import CharacterFrontEnd
from tailtune.voices.cleaning import Cleaner

VOCABULARY = {" ": 0, "a": 1, "é": 2}


def test_encode_normalizes_text_to_nfc():
    front_end = CharacterFrontEnd(VOCABULARY, Layout(), Cleaner())
    assert front_end.encode(unicodedata.normalize("NFD", "aé")) == [1, 2]


def test_encode_replaces_out_of_vocabulary_character_with_unknown():
    assert CharacterFrontEnd(VOCABULARY, Layout(), Cleaner(), unknown=" ").encode("a7a") == [1, 0, 1]


def test_encode_strips_spaces_after_dropping_characters():
    assert CharacterFrontEnd(VOCABULARY, Layout(), Cleaner(), strip=True).encode("7 a a 7") == [1, 0, 1]


def test_dropped_lists_deleted_letters_and_out_of_vocabulary_characters():
    front_end = CharacterFrontEnd(VOCABULARY, Layout(), lambda text: text.replace("x", "").replace("!", ""))
    assert front_end.dropped("a7x!") == ["x", "7"]


def test_record_matches_stored_format():
    assert CharacterFrontEnd(VOCABULARY, Layout(0), Cleaner()).record() == {
        "kind": "characters",
        "vocabulary": VOCABULARY,
        "layout": "Layout(blank=0, begin=(), end=())",
        "cleaner": "Cleaner()",
        "unknown": "",
        "strip": False,
    }
