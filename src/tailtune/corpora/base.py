"""The data types that every corpus reader returns."""

import copy
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from tailtune.corpora.problems import Problem
from tailtune.errors import UserError
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.text.letters import lowercase_text

AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".w64", ".rf64", ".flac", ".aiff", ".aif", ".aifc", ".au", ".caf", ".sph", ".wv", ".ape"),
    *(".opus", ".ogg", ".oga", ".mp3", ".m4a", ".m4b", ".aac", ".webm", ".weba", ".mka", ".wma", ".amr", ".3gp"),
)


@dataclass(frozen=True)
class Utterance:
    """A transcript and its recording, which is None for a text to be synthesized. `origin` is its `file:line`.

    An all-capital `text` is lower-cased, because espeak would spell out "IT" and "US". `source_text` keeps the
    capitals, so that `apply_casing` can redo this once the language is known. Equality compares `source_text`.
    """

    id: str
    text: str = field(compare=False)
    audio: Path | None = None
    speaker: str = ""
    origin: str = ""
    source_text: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        text = " ".join(unicodedata.normalize("NFC", self.text).split())
        object.__setattr__(self, "source_text", text)
        object.__setattr__(self, "text", lowercase_text(text) if text.isupper() else text)

    def apply_casing(self, language: str) -> Utterance:
        """Return an equal utterance whose all-capital transcript is lower-cased by the rules of `language`."""
        if not self.source_text.isupper():
            return self
        utterance = copy.copy(self)
        object.__setattr__(utterance, "text", lowercase_text(self.source_text, language))
        return utterance


@dataclass(frozen=True)
class Corpus:
    """Utterances, and the problems of unparsable rows. With `skip_bad`, validation drops invalid rows."""

    name: str
    utterances: tuple[Utterance, ...]
    problems: tuple[Problem, ...] = ()
    skip_bad: bool = False

    @classmethod
    def of(cls, name: str, rows: Iterable[Utterance | Problem], skip_bad: bool) -> Corpus:
        """Create a corpus by partitioning a reader's `rows` into utterances and problems."""
        rows = list(rows)
        utterances = tuple(row for row in rows if isinstance(row, Utterance))
        problems = tuple(row for row in rows if isinstance(row, Problem))
        return cls(name, utterances, problems, skip_bad)

    def apply_casing(self, language: str) -> Corpus:
        """Return the corpus with all-capital transcripts lower-cased by the rules of `language`."""
        return replace(self, utterances=tuple(utterance.apply_casing(language) for utterance in self.utterances))

    def compute_identity(self) -> str:
        """Hash the texts, speakers and audio file contents. The result does not depend on file paths."""
        contents = [
            (utterance.text, utterance.speaker, utterance.audio and hash_file(utterance.audio))
            for utterance in self.utterances
        ]
        return compute_hash(contents)[:16]


def require_existing_root(root: Path | str | None) -> Path:
    """Return `root` with `~` expanded. Raise `UserError` if it is None or does not exist."""
    if root is None:
        raise UserError("corpus.root is null, but this corpus is read from disk: set corpus.root to its path.")
    path = Path(root).expanduser()
    if not path.exists():
        raise UserError(f"corpus.root: {path} does not exist.")
    return path
