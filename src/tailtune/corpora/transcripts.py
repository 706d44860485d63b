"""Detection of transcript fields that hold something other than written text."""

import re

from anyascii import anyascii
from rapidfuzz import fuzz

from tailtune.text.g2p import PHONEME_BLOCK

_IPA_STRESS = re.compile(r"[ˈˌ]\w")
# Letters that many alphabets share with the IPA (ə, ɛ, ɔ, ŋ, ð) are omitted. Greek letters count only beside Latin.
_IPA_SYMBOL = re.compile(r"[ːɪʊɹɾʌɑɐɒɜɚɝɡʁʀʎʃʒʂʐɕʑɻɫʝʰʲᵻ]|(?<=[a-z])[βθχ]|[βθχ](?=[a-z])")
_ARPABET_VOWEL = re.compile(r"\b(?:A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]\b", re.IGNORECASE)
_TIMESTAMPS = re.compile(
    r"""
    ^\d+(?:\.\d{2,}|,\d{6})\ \d+[.,]\d{2,}(?:\ |$)  # seconds: Audacity labels
    | ^0(?:\.0)?\ \d+\.\d+\  # seconds with few decimals
    | ^(?:0|\d{6,})\ \d{4,}\  # samples or units of 100 ns: TIMIT and HTK labels
    | \d[.,]\d+s?\ ?--?>\ ?\d+[:.]\d  # SRT, WebVTT and Whisper segments
    | ^\[\d+:\d\d[.:\d]*\]  # LRC
    """,
    re.VERBOSE,
)
_MIN_SIMILARITY_PERCENT = 70


def has_phonetic_notation(text: str) -> bool:
    """Return whether `text` has IPA or ARPAbet outside `[[…]]` blocks."""
    text = PHONEME_BLOCK.sub(" ", text)
    # Some alphabets use one of the IPA symbols, so two different ones are required.
    has_ipa = bool(_IPA_STRESS.search(text)) or len(set(_IPA_SYMBOL.findall(text))) > 1
    return has_ipa or len(_ARPABET_VOWEL.findall(text)) > 1


def has_timestamps(text: str) -> bool:
    """Return whether `text`, with its whitespace collapsed, comes from a label or subtitle file."""
    return bool(_TIMESTAMPS.search(text))


def is_normalized_form(text: str, candidate: str) -> bool:
    """Return whether `candidate` can be `text` romanized, or with its numbers and abbreviations expanded."""
    if not text or text == candidate:
        return True
    words = _extract_ascii_words(text)
    candidate_words = _extract_ascii_words(candidate)
    if not words:  # a number, which is taken for a speaker id if a whole sentence follows it
        return " " not in candidate
    shared_count = sum(word in candidate_words for word in words)
    if 2 * shared_count >= len(words):
        return True
    return fuzz.ratio("".join(words), "".join(candidate_words)) >= _MIN_SIMILARITY_PERCENT


def _extract_ascii_words(text: str) -> list[str]:
    return re.findall("[a-z]+", anyascii(text).lower())
