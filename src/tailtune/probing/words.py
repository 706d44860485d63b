"""The word lists for probes and self-spoken text, and their screening, selection and reserve splits."""

import math
from functools import cache
from importlib.resources import files
from pathlib import Path

import wordfreq

from tailtune.analysis.tokens import SPLITS
from tailtune.errors import UnsupportedLanguageError, UserError
from tailtune.storage.files import read_text
from tailtune.storage.hashing import derive_seed
from tailtune.storage.run_directory import RunDirectory
from tailtune.text.g2p import get_base_language
from tailtune.text.letters import WORD_PATTERN, normalize_text

# More frequent words are mostly function words, which are reduced in running speech.
ZIPF_BAND = (3.0, 6.0)
# Words that are unsuitable for a demo, and are missing from the list of better_profanity.
_BLOCKED_WORDS = """abortion bastard bitch bloody breast chick crap cripple dumb fetish genocide gypsy harlot holocaust
idiot incest jew lesbian lynch midget molest naked nude pedophile prostitute queer racist rape retard savage sex sexual
sexually sexy slave slut sperm squaw suck suicide torture tranny bollock brothel bugger condom damnit
erotica eskimo genital genitalia kink nsfw nudity pornhub redskin slutty stripper topless vaginal vibrator"""
_BLOCKED_WORD_SUFFIXES = ("", "s", "es", "d", "ed", "ing", "er", "ers", "y")
_MECAB_CODES = ("ja", "ko")  # wordfreq cannot look up their words without the MeCab tokenizer
_MAX_PROBE_WORD_LENGTH = 10
_MAX_LISTED_WORD_LENGTH = 40  # in a user's word list
_MAX_REPORTED_LINES = 20


def compute_zipf(word: str, language: str) -> float:
    """Return log10 of a word's occurrences per billion words, or 0 if `wordfreq` lacks the word or the language."""
    language_code = get_base_language(language)
    if language_code not in _get_wordfreq_languages() or language_code in _MECAB_CODES:
        return 0.0
    return wordfreq.zipf_frequency(word, language_code)


def compute_zipf_bin(word: str, language: str) -> float:
    """Return the Zipf value rounded down to a multiple of 0.5, the bin width of a floor's counts."""
    return math.floor(compute_zipf(word, language) * 2) / 2


@cache
def _get_wordfreq_languages() -> frozenset[str]:
    return frozenset(wordfreq.available_languages())


@cache
def _load_offensive_words() -> frozenset[str]:
    library_words = (files("better_profanity") / "profanity_wordlist.txt").read_text(encoding="utf-8").splitlines()
    stems = library_words + _BLOCKED_WORDS.split()
    return frozenset(stem + suffix for stem in stems for suffix in _BLOCKED_WORD_SUFFIXES)


def is_usable(word: str) -> bool:
    """Return whether `word` is an inoffensive word of a suitable length for a probe, without an apostrophe."""
    min_length = 4 if word.isascii() else 3  # three-letter words from the web are often abbreviations: feb, gov, div
    return (
        min_length <= len(word) <= _MAX_PROBE_WORD_LENGTH
        and "'" not in word
        and bool(WORD_PATTERN.fullmatch(word))
        and word not in _load_offensive_words()
    )


@cache
def load_frequent_words(language: str) -> tuple[str, ...]:
    """Return the usable words within `ZIPF_BAND`, most frequent first."""
    language_code = get_base_language(language)
    if language_code not in _get_wordfreq_languages():
        raise UnsupportedLanguageError(
            f"wordfreq has no words for language={language}. Set probe.word_list to a file with one word per line."
        )
    # wordfreq's bins are hundredths of a Zipf unit, counted down from 9.
    min_zipf, max_zipf = ZIPF_BAND
    start_index = round(900 - 100 * max_zipf) + 1
    stop_index = round(900 - 100 * min_zipf) + 1
    bins = wordfreq.get_frequency_list(language_code)[start_index:stop_index]
    return tuple(word for words in bins for word in map(normalize_text, words) if is_usable(word))


def load_function_words(language: str) -> list[str]:
    """Return the language's 100 most frequent words in order, or an empty list if wordfreq has none."""
    code = get_base_language(language)
    if code not in _get_wordfreq_languages():
        return []
    return [word for word in wordfreq.top_n_list(code, 100) if WORD_PATTERN.fullmatch(word)]


@cache
def assign_split(word: str) -> str:
    """Return a word's split. It depends on the word alone, so the splits are disjoint across all runs and settings."""
    return SPLITS[derive_seed("split", word) % len(SPLITS)]


def read_word_list(path: Path, language: str = "") -> tuple[str, ...]:
    """Read a user's probe words, one per line in order of preference. Skip blank lines and lines that start with #.

    If `path` is the run directory of `task=floor`, return the usable words of its corpus, most frequent first.
    """
    run_directory = RunDirectory(path)
    if run_directory.exists():
        word_counts = run_directory.read_tokens()["word"].value_counts()
        return tuple(filter(is_usable, word_counts.index))
    words = []
    invalid_lines = []
    for line_number, line in enumerate(normalize_text(read_text(path), language).split("\n"), 1):
        word = line.strip(' \t\u00a0"')
        if not word or word.startswith("#"):
            continue
        if WORD_PATTERN.fullmatch(word) and len(word) <= _MAX_LISTED_WORD_LENGTH:
            words.append(word)
        else:
            invalid_lines.append(f"  {path}:{line_number}: {word[:_MAX_LISTED_WORD_LENGTH]!r}")
    if invalid_lines:
        heading = f"probe.word_list must have one word per line, of up to {_MAX_LISTED_WORD_LENGTH} letters:"
        raise UserError("\n".join([heading, *invalid_lines[:_MAX_REPORTED_LINES]]))
    if not words:
        raise UserError(f"probe.word_list: {path} has no words.")
    return tuple(dict.fromkeys(words))
