"""Normalize references and transcripts into the word verifier's scoring units."""

from collections.abc import Callable
from functools import cache
from math import nan

from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

from tailtune.probing.words import compute_zipf
from tailtune.storage.files import read_json
from tailtune.storage.hub import disable_downloads, fetch_model_file
from tailtune.text.g2p import get_base_language
from tailtune.text.letters import extract_words_and_numbers
from tailtune.text.scoring_units import has_unspaced_script, remove_markup, simplify_chinese, split_unspaced_scripts

_CHINESE_CODES = ("cmn", "yue", "hak", "zh")
_SEGMENTER_CODES = ("ja", "ko", "zh")  # wordfreq needs MeCab or jieba for these, which are not dependencies

Normalizer = Callable[[str], list[str]]


def create_normalizer(language: str, spellings: str) -> Normalizer:
    """Return a function from a text to its scoring units: words, or characters in scripts without word spacing.

    English uses Whisper's normalizer, with the `normalizer.json` of the model `spellings`. Whisper's multilingual
    normalizer would delete Indic vowel signs.
    """
    language_code = get_base_language(language)
    english_normalizer = _load_english_normalizer(spellings) if language_code == "en" else None

    def normalize_text(text: str) -> list[str]:
        text = remove_markup(text)  # Whisper's normalizer would delete the words inside brackets
        if language_code in _CHINESE_CODES:
            text = simplify_chinese(text)
        if english_normalizer is None:
            return split_unspaced_scripts(extract_words_and_numbers(text, language))
        # Whisper's normalizer supports only the ASCII apostrophe, and leaves a stray mark such as % as a word.
        words = english_normalizer(text.replace("’", "'")).split()
        return split_unspaced_scripts(word for word in words if any(map(str.isalnum, word)))

    return normalize_text


@cache
def _load_english_normalizer(spellings: str) -> EnglishTextNormalizer:
    with disable_downloads(None):  # allow this download in a dry run too, which counts the words
        return EnglishTextNormalizer(read_json(fetch_model_file(spellings, "words.spellings", "normalizer.json")))


def get_zipf_value(unit: str, language: str) -> float:
    """Return the Zipf value of a scoring unit, or NaN for a number, a character unit or a language without lookup."""
    if any(map(str.isdigit, unit)) or has_unspaced_script(unit) or get_base_language(language) in _SEGMENTER_CODES:
        return nan
    return compute_zipf(unit, language)
