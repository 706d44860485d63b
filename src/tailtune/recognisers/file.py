"""Transcripts from an external recognizer or a human transcriber."""

import re
from functools import cached_property
from pathlib import Path

from tailtune.corpora.delimited import read_completed_rows
from tailtune.corpora.table import COLUMN_ALIASES
from tailtune.errors import UserError
from tailtune.storage.hashing import compute_hash

_CLIP_NAME_PATTERN = re.compile(r"clip-[0-9a-f]{16}")
_COLUMN_ALIASES = {"audio": ("clip", "id", *COLUMN_ALIASES["audio"]), "text": COLUMN_ALIASES["text"]}


class TranscriptFile:
    """A table with a clip's name or path, and its text. It need not exist until the clips have been written out."""

    english_only = False

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.stem

    @cached_property
    def texts(self) -> dict[str, str]:
        """Return the transcripts by clip name, or an empty mapping if the file does not exist."""
        if not self.path.exists():
            return {}
        texts: dict[str, str] = {}
        for row in read_completed_rows(self.path, _COLUMN_ALIASES, _CLIP_NAME_PATTERN):
            clip_name = row.fields["audio"]
            text = row.fields["text"]
            if texts.get(clip_name, text) != text:
                raise UserError(f"{row.origin}: {clip_name} has another text in an earlier row. Remove one of them.")
            texts[clip_name] = text
        return texts

    @cached_property
    def identity(self) -> str:
        """Return a hash of the file's stem and transcripts."""
        return compute_hash(self.name, self.texts)[:16]

    def load(self) -> None:
        """Read and validate the file."""
        _ = self.texts
