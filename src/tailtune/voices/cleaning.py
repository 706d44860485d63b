"""Text normalization before tokenization, and the mapping of a letter's offset through it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from rapidfuzz.distance import Postfix, Prefix

from tailtune.text.letters import get_script, get_substitute_letters

_SUBSTITUTE_COUNT = 3


@dataclass(frozen=True)
class Cleaner:
    """The identity text normalizer, and the base class of the others.

    Runs store a cleaner's `repr`, so its fields must determine its output, and its name and fields are fixed.
    """

    def __call__(self, text: str) -> str:
        """Return the normalized text."""
        return text


def find_cleaned_slice(clean: Callable[[str], str], text: str, offset: int, length: int) -> slice | None:
    """Return the slice of `clean(text)` that derives from the letter `text[offset : offset + length]`, if any.

    Offsets are not preserved: `clean` may expand earlier words, or romanize the letter as several. The slice is
    therefore the part of the output that changes when other consonants are substituted for the letter.
    """
    cleaned_text = clean(text)
    starts = []
    stops = []
    for substitute in get_substitute_letters(get_script(text[offset]))[:_SUBSTITUTE_COUNT]:
        variant = clean(text[:offset] + substitute + text[offset + length :])
        if variant != cleaned_text:
            prefix_length = Prefix.similarity(cleaned_text, variant)
            suffix_length = Postfix.similarity(cleaned_text[prefix_length:], variant[prefix_length:])
            starts.append(prefix_length)
            stops.append(len(cleaned_text) - suffix_length)
    return slice(min(starts), max(stops)) if starts else None


@cache
def _load_romanizer() -> Any:
    import uroman  # it takes seconds to load, and few voices need it

    return uroman.Uroman()


@lru_cache(maxsize=20_000)
def romanize_text(text: str) -> str:
    """Transliterate `text` to the Latin script with uroman."""
    return text if text.isascii() else _load_romanizer().romanize_string(text)
