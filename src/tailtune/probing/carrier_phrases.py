"""Carrier phrases (`probe.frames`): the sentences into which probe words are inserted."""

import unicodedata
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import yaml

from tailtune.analysis.tokens import FRAMES
from tailtune.errors import UnsupportedLanguageError, UserError
from tailtune.storage.files import read_text
from tailtune.text.g2p import get_base_language

SHIPPED_PHRASES_PATH = Path(__file__).parent / "data" / "frames.yaml"
_PLACEHOLDER = "{word}"


@dataclass(frozen=True)
class CarrierPhrases:
    """One language's templates, with the probe word first (`opening`) and later in the sentence (`inside`).

    `lead_in` and `warm_up` are the prefixes of the onset remedies W1 and W2.
    """

    opening: str
    inside: str
    lead_in: str = ""
    warm_up: str = ""

    def insert_word(self, frame: str, word: str) -> tuple[str, int]:
        """Return the template named `frame` with `word` inserted, and the word's character offset in it."""
        template = " ".join(unicodedata.normalize("NFC", getattr(self, frame)).split())
        prefix, suffix = template.split(_PLACEHOLDER)
        return prefix + word + suffix, len(prefix)


BARE_PHRASES = CarrierPhrases("{word}.", "{word}.")  # for tasks that encode words without synthesizing them


def load_carrier_phrases(language: str, path: Path | None = None) -> CarrierPhrases:
    """Load and validate the phrases of `language` from the YAML file `path`, by default the shipped one."""
    path = path or SHIPPED_PHRASES_PATH
    entries = _read_entries_by_language(path)
    entry = entries.get(language) or entries.get(get_base_language(language))
    if entry is None:
        raise UnsupportedLanguageError(
            f"{path} has no carrier phrases for language={language}. "
            f"Set probe.frames to a file that has them, in the format of {SHIPPED_PHRASES_PATH}."
        )
    field_names = {field.name for field in fields(CarrierPhrases)}
    if not isinstance(entry, dict) or not set(FRAMES) <= entry.keys() <= field_names:
        raise UserError(f"{path}: {language} needs `opening` and `inside`, and may have `lead_in` and `warm_up`.")
    for frame in FRAMES:
        _validate_template(entry[frame], frame, f"{path}: `{frame}` of {language}")
    return CarrierPhrases(**entry)


def _read_entries_by_language(path: Path) -> dict[str, Any]:
    try:
        document = yaml.load(read_text(path), yaml.BaseLoader)  # every value is a string: "no" is Norwegian
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML. Put each carrier phrase in quotes. {error}") from None
    if not isinstance(document, dict):
        return {}
    return {str(language).lower(): entry for language, entry in document.items()}


def _validate_template(template: object, frame: str, origin: str) -> None:
    if not isinstance(template, str) or template.count(_PLACEHOLDER) != 1:
        raise UserError(f"{origin} is {template!r}. It must be a quoted string with exactly one {_PLACEHOLDER}.")
    prefix = template.partition(_PLACEHOLDER)[0]
    has_preceding_word = any(map(str.isalnum, prefix))
    if has_preceding_word != (frame == "inside"):
        raise UserError(
            f"{origin} is {template!r}. {_PLACEHOLDER} must be the first word of `opening`, and not of `inside`."
        )
