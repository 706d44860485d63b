"""Words and their consonant letters, in alphabets, abjads and abugidas."""

import unicodedata
from collections.abc import Iterator
from functools import cache

import regex
from anyascii import anyascii

POSITIONS = ("initial", "medial", "final")
WORD_PATTERN = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d]*(?:['’]\p{L}[\p{L}\p{M}]*)*")
# A nukta or accent makes another letter; a vowel sign, vowel point or virama does not.
_LETTER = regex.compile(r"\p{L}[\p{InSC=Nukta}\u0300-\u036f]*")
_NOT_CONSONANT = regex.compile(r"[\p{InSC=Vowel_Independent}\p{Lm}ыυύϋΰ]")
_SILENT_SUFFIX = regex.compile(r"[\p{InSC=Virama}\p{InSC=Pure_Killer}\u200c\u200d]*")
# Turkish, Azerbaijani, Crimean Tatar, Gagauz and Tatar pair I with ı, and İ with i.
_DOTLESS_I_LANGUAGE = regex.compile(r"(?:tr|az|crh|gag|tt)(?:[-_]|$)", regex.IGNORECASE)


def lowercase_text(text: str, language: str = "") -> str:
    """Lower-case NFC `text` by the rules of `language`, with one character for each input character.

    Unlike Unicode's special casing, it adds no combining dot to İ or to a Lithuanian accented I: typed lower-case
    text has none. `str.lower` already selects the Greek final sigma.
    """
    if _DOTLESS_I_LANGUAGE.match(language):
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def normalize_text(text: str, language: str = "") -> str:
    """Return `text` in lower case and NFC, the form in which words and letters are compared."""
    composed = unicodedata.normalize("NFC", text).replace("’", "'")
    return unicodedata.normalize("NFC", lowercase_text(composed, language))


def extract_words(text: str, language: str = "") -> list[str]:
    """Return the normalized words of `text`, without numbers or punctuation."""
    return WORD_PATTERN.findall(normalize_text(text, language))


def extract_words_and_numbers(text: str, language: str = "") -> list[str]:
    """Return the normalized words and the digit sequences of `text`, in order."""
    return regex.findall(rf"{WORD_PATTERN.pattern}|\p{{N}}+", normalize_text(text, language))


@cache
def is_consonant(letter: str) -> bool:
    """Return whether a lower-case `letter` is a consonant, which is when its romanization has no vowel."""
    romanized = anyascii(letter[0]).lower()
    return romanized.isalpha() and set(romanized).isdisjoint("aeiou") and not _NOT_CONSONANT.match(letter)


def iterate_consonants(word: str) -> Iterator[tuple[int, str, str]]:
    """Yield the character offset, letter and position (one of `POSITIONS`) of each consonant of a normalized `word`."""
    for match in _LETTER.finditer(word):
        if not is_consonant(match[0]):
            continue
        if match.start() == 0:
            position = "initial"
        elif _SILENT_SUFFIX.fullmatch(word, match.end()):
            position = "final"
        else:
            position = "medial"
        yield match.start(), match[0], position


def get_letter_at(text: str, offset: int) -> str:
    """Return the letter that starts at `offset` with its nukta or accents, or an empty string if none does."""
    match = _LETTER.match(text, offset)
    return match[0] if match else ""


def get_script(letter: str) -> str:
    """Return the first word of the Unicode name of `letter`, such as "LATIN" or "DEVANAGARI"."""
    return unicodedata.name(letter[0], "UNKNOWN").split()[0]


@cache
def get_substitute_letters(script: str) -> tuple[str, ...]:
    """Return the letters of `script` for p, b, m and l.

    They seldom form digraphs, and differ in voicing, manner and place of articulation.
    """
    letters_by_romanization: dict[str, str] = {}
    for letter in map(chr, range(0x2000)):
        if letter.isalpha() and letter == letter.lower() and get_script(letter) == script and is_consonant(letter):
            letters_by_romanization.setdefault(anyascii(letter), letter)
    return tuple(letters_by_romanization[sound] for sound in "pbml" if sound in letters_by_romanization)
