"""The units in which the word verifier compares texts: words, or characters in scripts without word spacing."""

import gzip
import unicodedata
from collections.abc import Iterable
from functools import cache

import msgpack
import regex
from wordfreq.util import data_path

from tailtune.text.g2p import PHONEME_BLOCK

# Line_Break=SA covers Thai, Lao, Khmer, Burmese and the Tai scripts.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Bopomofo}\p{Yi}\p{Javanese}\p{Balinese}\p{Line_Break=SA}]"
_CHARACTER_UNIT = regex.compile(rf"({_UNSPACED}[\p{{M}}\u200c\u200d]*)")
_WORD_PART = rf"[[\p{{L}}\p{{M}}'’]--{_UNSPACED}]{{0,40}}"
_WORD_WITH_PHONEMES = regex.compile(f"{_WORD_PART}{PHONEME_BLOCK.pattern}{_WORD_PART}", regex.V1)
_MARKUP_ELEMENT = regex.compile(r"<(\w+)(?:\s[^<>]*)?>(.*?)</\1>")
_BRACKET = regex.compile(r"[()\[\]<>]")
_WIDTH_VARIANTS = regex.compile(r"[\uff00-\uffef]+")


def remove_markup(text: str) -> str:
    """Remove brackets and paired tags but not their content, and words that have a `[[…]]` phoneme block.

    Full-width and half-width forms become their ordinary characters.
    """
    text = _WIDTH_VARIANTS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    if "[[" in text:
        text = _WORD_WITH_PHONEMES.sub(" ", text)
    tag_count = 1
    while tag_count:  # elements may be nested
        text, tag_count = _MARKUP_ELEMENT.subn(r"\2", text)
    return _BRACKET.sub(" ", text)


def has_unspaced_script(text: str) -> bool:
    """Return whether `text` has a character of a script without word spacing, such as Han or Thai."""
    return not text.isascii() and _CHARACTER_UNIT.search(text) is not None


def split_unspaced_scripts(words: Iterable[str]) -> list[str]:
    """Split `words` so that each character of a script without word spacing is one unit, with its combining marks."""
    units: list[str] = []
    for word in words:
        units += filter(None, _CHARACTER_UNIT.split(word)) if has_unspaced_script(word) else [word]
    return units


def simplify_chinese(text: str) -> str:
    """Map traditional characters to simplified ones. A recognizer may write either for the same speech."""
    return text.translate(_load_simplification_table())


@cache
def _load_simplification_table() -> dict[int, str]:
    """Read wordfreq's table directly, since `wordfreq.chinese` imports the optional package jieba."""
    with gzip.open(data_path("_chinese_mapping.msgpack.gz")) as file:
        return msgpack.load(file, strict_map_key=False)
