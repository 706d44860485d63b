"""Word alignment after Whisper's English normalizer, whose spelling table is downloaded."""

import pytest

from tailtune.probing.normalization import create_normalizer
from tailtune.text.word_alignment import align_words


@pytest.mark.parametrize(
    ("reference", "transcript", "expected_misses"),
    [
        ("Not to day, sir.", "NOT TODAY SIR", []),
        ("Not today.", "not to day", []),
        ("never the less to morrow", "nevertheless tomorrow", []),
        ("an ice man came", "a nice man game", ["came"]),
        ("ab cd ef gh", "abcdefgh", ["ab", "cd", "ef", "gh"]),  # exceeds the maximum run length of 3
        ("to day", "to lay", ["day"]),
        ("TWENTY ONE MEN IN EIGHTEEN FIFTY", "21 men in 1850.", []),
        ("twenty one men", "twenty men", ["21"]),
        ("it was very very cold", "it was very cold", ["very"]),
        ("it was cold", "well it it was so cold", []),
        ("Mr. Grey’s colour", "mister gray's color", []),
        ("two words", "", ["2", "words"]),
        ("two words", " ... ", ["2", "words"]),
    ],
)
def test_align_words_finds_misses_in_normalized_english(reference, transcript, expected_misses):
    normalize_text = create_normalizer("en-us", "openai/whisper-base")
    words = normalize_text(reference)
    alignment = align_words(words, normalize_text(transcript))
    misses = [word for word, (is_recognized, _) in zip(words, alignment, strict=True) if not is_recognized]
    assert misses == expected_misses
