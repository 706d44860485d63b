"""Front ends of voices whose input symbols are espeak-ng phonemes."""

import unicodedata
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import override

from piper_tts.phoneme_ids import DEFAULT_PHONEME_ID_MAP

from tailtune.errors import UserError
from tailtune.text.g2p import PHONEME_BLOCK, get_base_language, get_g2p_version, phonemize_text
from tailtune.text.letters import get_letter_at
from tailtune.text.spans import Span, find_text_spans
from tailtune.text.symbols import describe_symbol
from tailtune.voices.base import FrontEnd, Layout, Respelling
from tailtune.voices.cleaning import Cleaner, find_cleaned_slice

_CEDILLA = "\u0327"  # ç is the only espeak-ng phone with a precomposed code point
_UNREADABLE_CATEGORIES = ("Co", "Cn")  # private-use and unassigned code points


@dataclass
class EspeakFrontEnd:
    """Base class of the front ends that phonemize with espeak-ng.

    `pretrained_symbols` defaults to the keys of `vocabulary` at construction. Any other key was added by training.
    """

    language: str
    vocabulary: dict[str, int]
    layout: Layout
    pretrained_symbols: frozenset[str] = field(default=frozenset(), kw_only=True, repr=False)

    def __post_init__(self) -> None:
        self.pretrained_symbols = self.pretrained_symbols or frozenset(self.vocabulary)

    def record(self) -> dict[str, object]:
        """Return the G2P version, the vocabulary and the layout."""
        return {"g2p": get_g2p_version(), "vocabulary": self.vocabulary, "layout": repr(self.layout)}

    def _is_block_only(self, character: str) -> bool:
        """Return whether `character` is a trained symbol, whose id espeak-ng cannot produce from plain text."""
        if character not in self.vocabulary:
            return False
        category = unicodedata.category(character)
        if category in _UNREADABLE_CATEGORIES:
            return True
        if character in self.pretrained_symbols:
            return False
        # An added row for a phoneme such as f or ø does not change how that letter is read.
        is_orthographic = category[0] in "LMN" and (character.isascii() or character in DEFAULT_PHONEME_ID_MAP)
        return not is_orthographic

    def _find_symbols_outside_blocks(self, text: str) -> list[str]:
        """Return the trained symbols that occur outside `[[…]]`."""
        return list(filter(self._is_block_only, PHONEME_BLOCK.sub("", text)))

    def _validate_text(self, text: str) -> None:
        if symbols := self._find_symbols_outside_blocks(text):
            raise UserError(
                f"The text {text!r} has the trained symbol {describe_symbol(symbols[0])} outside [[…]], where "
                "espeak-ng drops it or reads its name. Write the whole word as phonemes inside [[…]]."
            )

    def _find_ignored_characters(self, text: str, cleaned_text: str) -> list[str]:
        """Return the characters outside `[[…]]` that espeak-ng ignores, and the trained symbols there."""
        plain_text = PHONEME_BLOCK.sub("", cleaned_text)
        ignored = [character for character in plain_text if _is_ignored_by_espeak(character, self.language)]
        return ignored + [symbol for symbol in self._find_symbols_outside_blocks(text) if symbol not in ignored]

    def _locate_letter(self, text: str, offset: int) -> tuple[tuple[str, ...], slice]:
        """Return the phones of the letter at `offset` of NFC `text`, and their slice of its phonemized symbols."""
        span = next((span for span in find_text_spans(text, self.language) if span.offset == offset), None)
        if span is None or not span.phones:
            return (), slice(0, 0)
        extents = phonemize_text(text, self.language).extents
        return span.phones, slice(extents[span.start][0], extents[span.indices[-1]][1])


@dataclass
class PhonemeFrontEnd(EspeakFrontEnd):
    """A front end that applies `cleaner` to the text, phonemizes it, and substitutes `aliases` for its symbols."""

    aliases: dict[str, list[str]] = field(default_factory=dict)
    cleaner: Cleaner = field(default_factory=Cleaner)

    def encode(self, text: str, respell: Respelling = ()) -> list[int]:
        """Return the token ids of `text`, skipping symbols that are not in the vocabulary."""
        self._validate_text(text)
        symbols = self._phonemize(text)
        for offset, replacement in sorted(respell, reverse=True):
            _, symbol_slice = self._locate_symbols(text, offset)
            symbols = symbols[: symbol_slice.start] + replacement + symbols[symbol_slice.stop :]
        ids = [self.vocabulary[symbol] for symbol in self._apply_aliases(symbols) if symbol in self.vocabulary]
        return self.layout.add_special_ids(ids)

    def symbols_of(self, text: str, span: Span) -> str | None:
        """Return the symbols of the letter at `span`, or None if its phones in the cleaned text are not the span's."""
        phones, symbol_slice = self._locate_symbols(text, span.offset)
        if not phones or phones != span.phones:
            return None
        return self._apply_aliases(self._phonemize(text)[symbol_slice])

    def dropped(self, text: str) -> list[str]:
        """Return the characters that espeak-ng ignores, and the symbols that are not in the vocabulary."""
        ignored = self._find_ignored_characters(text, self._clean_text(text))
        symbols = self._apply_aliases(self._phonemize(text))
        return ignored + [symbol for symbol in symbols if symbol not in self.vocabulary]

    @override
    def record(self) -> dict[str, object]:
        settings = {"language": self.language, "aliases": self.aliases, "cleaner": repr(self.cleaner)}
        return {"kind": "phonemes", **super().record(), **settings, "clusters": []}  # stored runs have this key

    def _clean_text(self, text: str) -> str:
        return _clean_outside_blocks(self.cleaner, text)

    def _phonemize(self, text: str) -> str:
        return phonemize_text(self._clean_text(text), self.language).symbols

    def _apply_aliases(self, symbols: str) -> str:
        if _CEDILLA not in self.vocabulary:
            symbols = symbols.replace("c" + _CEDILLA, "ç")
        return "".join(alias for symbol in symbols for alias in self.aliases.get(symbol, symbol))

    def _locate_symbols(self, text: str, offset: int) -> tuple[tuple[str, ...], slice]:
        """Return the phones of the letter at `offset` of the uncleaned `text`, and their slice of its symbols."""
        cleaned_text = self._clean_text(text)
        text = unicodedata.normalize("NFC", text)
        if cleaned_text != text:
            letter_slice = find_cleaned_slice(self._clean_text, text, offset, len(get_letter_at(text, offset)))
            offset = letter_slice.start if letter_slice else -1  # no span has the offset -1
        return self._locate_letter(cleaned_text, offset)


@lru_cache(maxsize=4096)
def _clean_outside_blocks(cleaner: Cleaner, text: str) -> str:
    """Apply `cleaner` to NFC `text`, except to its `[[…]]` blocks and the whitespace around them."""
    parts = PHONEME_BLOCK.split(unicodedata.normalize("NFC", text))
    parts[0::2] = [part.replace(part.strip(), cleaner(part.strip()), 1) for part in parts[0::2]]
    parts[1::2] = [f"[[{block}]]" for block in parts[1::2]]
    return "".join(parts)


@cache
def _is_ignored_by_espeak(character: str, language: str) -> bool:
    """Return whether `character` contributes neither a symbol nor a phone to espeak-ng's output."""
    category = unicodedata.category(character)
    if character.isspace() or character in "'’" or category[0] == "M":
        return False
    if category in _UNREADABLE_CATEGORIES:
        return True
    # Test it between words: espeak-ng reads the name of an isolated character, even one that it ignores in a sentence.
    with_character = phonemize_text(f"to {character} to", language)
    without_character = phonemize_text("to to", language)
    return character not in with_character.symbols and len(with_character.phones) == len(without_character.phones)


def require_matching_language(front_end: FrontEnd, language: str) -> None:
    """Raise `UserError` if `front_end` phonemizes in another base language than that of `language`."""
    if isinstance(front_end, EspeakFrontEnd) and get_base_language(front_end.language) != get_base_language(language):
        raise UserError(
            f"language is {language}, but the voice reads all text as {front_end.language}. "
            f"Set voice.source to a voice for {language}, or change language."
        )
