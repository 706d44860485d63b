import pytest

from tailtune.text.letters import iterate_consonants


@pytest.mark.parametrize(("word", "expected_letters"), [("क्षेत्र", ["क", "ष", "त", "र"]), ("niño", ["n", "ñ"])])
def test_iterate_consonants_keeps_accents_and_drops_vowel_signs(word, expected_letters):
    assert [letter for _, letter, _ in iterate_consonants(word)] == expected_letters
