"""Reading `intervention.text`: a user's own training lines, such as names."""

import unicodedata
from pathlib import Path

from tailtune.errors import UserError
from tailtune.storage.files import read_text
from tailtune.text.g2p import phonemize_text
from tailtune.text.symbols import describe_symbol
from tailtune.voices.base import FrontEnd

MAX_LINE_CHARACTERS = 200
MAX_LINE_COUNT = 10_000


def read_user_lines(path: Path, front_end: FrontEnd, language: str) -> list[str]:
    """Return the distinct lines of `path`, without blank ones and those that start with #.

    A line that ends in a letter, digit or phoneme block gets a full stop, as the generated phrases have one.
    """
    numbered_lines = enumerate(unicodedata.normalize("NFC", read_text(path)).split("\n"), 1)
    lines = {number: " ".join(line.split()) for number, line in numbered_lines}
    lines = {number: line for number, line in lines.items() if line and not line.startswith("#")}
    if not 1 <= len(lines) <= MAX_LINE_COUNT:
        raise UserError(f"intervention.text: {path} has {len(lines)} lines, and must have 1 to {MAX_LINE_COUNT}.")
    for number, line in lines.items():
        if problem := _find_problem(line, front_end, language):
            raise UserError(f"intervention.text: {path}:{number} {problem}.")
    return list(dict.fromkeys(line if line[-1] in ".,;:!?…।" else f"{line}." for line in lines.values()))


def _find_problem(line: str, front_end: FrontEnd, language: str) -> str | None:
    if len(line) > MAX_LINE_CHARACTERS:
        return f"has {len(line)} characters, and the limit is {MAX_LINE_CHARACTERS}. Split it"
    if not phonemize_text(line, language).phones:
        return f"has no words: {line!r}"
    if dropped := [symbol for symbol in front_end.dropped(line) if unicodedata.category(symbol[0])[0] in "LN"]:
        return f"has {describe_symbol(dropped[0])}, which the voice would drop"
    return None
