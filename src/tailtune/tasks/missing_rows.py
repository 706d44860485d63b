"""The output of `task=missing_rows`: the symbols for which a voice has no embedding row."""

import logging
from dataclasses import dataclass

from tailtune.text.symbols import describe_symbol

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparedMissingRowList:
    """A task that prints each missing symbol with the consonant letters that need it."""

    voice_name: str
    language: str
    letters_by_symbol: dict[str, list[str]]

    def run(self) -> dict[str, list[str]]:
        """Print one tab-separated line per symbol, and return `letters_by_symbol`."""
        for symbol, letters in self.letters_by_symbol.items():
            print(describe_symbol(symbol), *letters, sep="\t")
        logger.info(
            f"{self.voice_name} is missing {len(self.letters_by_symbol)} of the rows that {self.language} needs."
        )
        return self.letters_by_symbol

    def preview(self) -> dict[str, list[str]]:
        """Do the same as `run`, which writes no file."""
        return self.run()
