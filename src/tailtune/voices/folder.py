"""A voice backed by a directory of audio files that an external system synthesized from the exported item list."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute
from tailtune.corpora.audio import map_in_threads, read_audio
from tailtune.corpora.base import AUDIO_SUFFIXES
from tailtune.corpora.finder import AudioFinder, report_ambiguous_audio
from tailtune.corpora.levels import validate_audio
from tailtune.corpora.problems import Problem, summarize_problems
from tailtune.errors import UserError
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.text.spans import Span
from tailtune.voices.base import FrontEnd, Layout, Line, Respelling


def compute_item_id(line: Line) -> str:
    """Return the stem of a line's audio file. It is ASCII, and its prefix stops spreadsheets parsing it as a number."""
    return "item-" + compute_hash(line.text, line.seed)[:12]


@dataclass
class UnknownFrontEnd:
    """A placeholder for an external system's front end, assumed to agree with the ruler's G2P on every letter."""

    layout: Layout = field(default_factory=Layout)
    vocabulary: dict[str, int] = field(default_factory=dict)

    def encode(self, text: str, respell: Respelling = ()) -> list[int]:
        """Raise `UserError`, because the external system's token ids are unknown."""
        raise UserError("voice=folder has no token ids, so it supports only task=letters and task=words.")

    def symbols_of(self, text: str, span: Span) -> str | None:
        """Return the phones of `span`."""
        return "".join(span.phones)

    def dropped(self, text: str) -> list[str]:
        """Return an empty list, because the external system's vocabulary is unknown."""
        return []

    def record(self) -> dict[str, object]:
        """Return only the kind, because this front end has no settings."""
        return {"kind": "unknown"}


class FolderVoice:
    """Pre-synthesized audio. The directory `source` has one file per item, named by item id, in any audio format."""

    sample_rate = 16_000

    def __init__(self, source: Path | str) -> None:
        self.directory = Path(source).expanduser()
        paths = sorted(path for path in self.directory.glob("item-*") if path.suffix.lower() in AUDIO_SUFFIXES)
        if not paths:
            raise UserError(
                f"voice.source: {self.directory} has no audio file named item-…. "
                "Run task=items to list the texts to synthesize."
            )
        self._file_hashes = {path: hash_file(path) for path in paths}
        self.name = self.directory.resolve().name
        self.identity = compute_hash([(path.stem, file_hash) for path, file_hash in self._file_hashes.items()])[:16]
        self.front_end: FrontEnd = UnknownFrontEnd()
        self._finder = AudioFinder(self.directory)
        self._valid_paths: dict[str, Path] = {}  # keyed by item id

    def find_audio_files(self, lines: Sequence[Line]) -> list[Path]:
        """Return each line's audio file. Raise `UserError` if any is missing, ambiguous, undecodable or silent."""
        item_ids = [compute_item_id(line) for line in lines]
        lines_by_id = dict(zip(item_ids, lines, strict=True))  # a word with two target letters is one item
        self._require_items(lines_by_id)
        unchecked_ids = [item_id for item_id in lines_by_id if item_id not in self._valid_paths]
        if problems := [problem for problem in map_in_threads(self._validate_item, unchecked_ids) if problem]:
            item_count = len(lines_by_id)
            heading = f"voice.source: {self.directory} has invalid audio for {len(problems)} of {item_count} items:"
            advice = "Provide one audible file for each item, and repeat the command."
            raise UserError("\n".join([heading, *summarize_problems(problems), advice]))
        return [self._valid_paths[item_id] for item_id in item_ids]

    def _require_items(self, lines_by_id: dict[str, Line]) -> None:
        missing = [
            f"  {item_id}: {line.text}" for item_id, line in lines_by_id.items() if not self._has_audio_file(item_id)
        ]
        if missing:
            heading = f"{self.directory} lacks {len(missing)} of {len(lines_by_id)} items, such as:"
            advice = "Use the language, seed, and probe or words settings that the item list was written with."
            raise UserError("\n".join([heading, *missing[:10], advice]))

    def _has_audio_file(self, item_id: str) -> bool:
        if item_id in self._valid_paths:
            return True
        return any(path in self._file_hashes for path in self._finder.find_paths(item_id))

    def _validate_item(self, item_id: str) -> Problem | None:
        """Return the problem with an item's audio file, or add the file to `_valid_paths` and return None."""
        paths = self._finder.find_paths(item_id)
        result = report_ambiguous_audio(item_id, paths) if len(paths) > 1 else validate_audio(paths[0], item_id)
        if isinstance(result, Problem):
            return result
        self._valid_paths[item_id] = paths[0]
        return None

    def keys(self, lines: Sequence[Line], compute: Compute) -> list[str]:
        """Return each line's cache key, which depends only on the content of its audio file."""
        return [compute_hash("made elsewhere", self._file_hashes[path]) for path in self.find_audio_files(lines)]

    def synthesize_batch(self, lines: Sequence[Line], compute: Compute) -> AudioBatch:
        """Read each line's audio file, resampled to `sample_rate`."""
        clips = [read_audio(path, self.sample_rate) for path in self.find_audio_files(lines)]
        return AudioBatch.from_clips(clips, self.sample_rate)
