"""The front end of voices whose input symbols are characters."""

import unicodedata
from dataclasses import dataclass

from tailtune.text.letters import get_letter_at
from tailtune.text.spans import Span
from tailtune.voices.base import Layout, Respelling
from tailtune.voices.cleaning import Cleaner, find_cleaned_slice


@dataclass
class CharacterFrontEnd:
    """A front end with one token per character of the cleaned NFC text.

    An out-of-vocabulary character is replaced by `unknown`. With `strip`, whitespace at both ends is then removed.
    Runs store `vars(self)`, so the fields are fixed.
    """

    vocabulary: dict[str, int]
    layout: Layout
    cleaner: Cleaner
    unknown: str = ""
    strip: bool = False

    def encode(self, text: str, respell: Respelling = ()) -> list[int]:
        """Return the token ids of `text`. `respell` is applied after cleaning."""
        text = unicodedata.normalize("NFC", text)
        symbols = self.cleaner(text)
        for offset, replacement in sorted(respell, reverse=True):
            symbol_slice = self._locate_symbols(text, offset)
            assert symbol_slice
            symbols = symbols[: symbol_slice.start] + replacement + symbols[symbol_slice.stop :]
        symbols = "".join(symbol if symbol in self.vocabulary else self.unknown for symbol in symbols)
        if self.strip:
            symbols = symbols.strip()
        return self.layout.add_special_ids([self.vocabulary[symbol] for symbol in symbols])

    def symbols_of(self, text: str, span: Span) -> str | None:
        """Return the cleaned form of the letter at `span`, or None if the cleaner deletes it."""
        text = unicodedata.normalize("NFC", text)
        symbol_slice = self._locate_symbols(text, span.offset)
        if symbol_slice is None:
            return None
        return self.cleaner(text)[symbol_slice] or None

    def dropped(self, text: str) -> list[str]:
        """Return the characters that the cleaner deletes, and the cleaned ones that are not in the vocabulary."""
        text = unicodedata.normalize("NFC", text)
        deleted = [character for character in text if self._is_deleted_by_cleaner(character)]
        return deleted + [symbol for symbol in self.cleaner(text) if symbol not in self.vocabulary]

    def record(self) -> dict[str, object]:
        """Return all fields, in a JSON-serializable form."""
        return {"kind": "characters", **vars(self), "layout": repr(self.layout), "cleaner": repr(self.cleaner)}

    def _is_deleted_by_cleaner(self, character: str) -> bool:
        # Only letters, numbers and category C count. A romanizer maps some combining marks to no output by design.
        if unicodedata.category(character)[0] not in "LNC":
            return False
        return len(self.cleaner(f"a{character}a")) <= len("aa")

    def _locate_symbols(self, text: str, offset: int) -> slice | None:
        return find_cleaned_slice(self.cleaner, text, offset, len(get_letter_at(text, offset)))
