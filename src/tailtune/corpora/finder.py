"""Resolution of the audio paths and ids in a transcript file."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tailtune.corpora.base import AUDIO_SUFFIXES, Utterance
from tailtune.corpora.problems import Problem

_AUDIO_SUBDIRECTORIES = ("wavs", "wav", "audio", "audios", "clips")


def find_audio_subdirectories(directory: Path) -> list[Path]:
    """Return the subdirectories that have a conventional name for audio, such as `wavs` or Piper's `wav`."""
    return sorted(path for path in directory.glob("*/") if path.name.lower() in _AUDIO_SUBDIRECTORIES)


def report_ambiguous_audio(origin: str, paths: Iterable[Path]) -> Problem:
    """Create the problem for a name that matches several recordings."""
    return Problem(origin, f"{' and '.join(map(str, paths))} have the same name; keep one", "Ambiguous audio file")


class AudioFinder:
    """Finds recordings by a path or id that may have backslashes, no suffix, or another Unicode normalization.

    `directories` are searched in order. `fallback_directories` are searched last, and have equal priority.
    """

    def __init__(self, *directories: Path, fallback_directories: Sequence[Path] = ()) -> None:
        self._base_directory = directories[0]
        self._search_groups = [*([directory] for directory in directories), fallback_directories]
        self._indexes: dict[Path, dict[str, list[str]]] = {}

    def find_paths(self, name: str) -> list[Path]:
        """Return the files that `name` can refer to. More than one means that it is ambiguous."""
        name = _normalize_separators(name)
        spellings = dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)])
        for directories in self._search_groups:
            for spelling in spellings:
                if paths := [path for directory in directories for path in self._match_files(directory / spelling)]:
                    return paths
        return []

    def has_recording(self, name: str) -> bool:
        """Return whether `name` matches at least one file."""
        return bool(self.find_paths(name))

    def create_utterance(
        self, name: str, text: str, origin: str, speaker: str = "", utterance_id: str | None = None
    ) -> Utterance | Problem:
        """Pair `text` with the recording `name`. The default id is the recording's path from the first directory."""
        if not name.strip():
            return Problem(origin, "no audio file is named")
        paths = self.find_paths(name)
        if len(paths) > 1:
            return report_ambiguous_audio(origin, paths)
        path = paths[0] if paths else self._get_expected_path(name)
        relative_path = os.path.relpath(path, self._base_directory).replace(os.sep, "/")
        return Utterance(utterance_id or relative_path, text, path, speaker, origin)

    def _get_expected_path(self, name: str) -> Path:
        """Return the path that validation reports as missing."""
        suffix = "" if name.lower().endswith(AUDIO_SUFFIXES) else ".wav"
        return self._base_directory / (_normalize_separators(name) + suffix)

    def _match_files(self, path: Path) -> list[Path]:
        if path.suffix.lower() in AUDIO_SUFFIXES and path.is_file():
            return [path]
        if file_names := self._index_directory(path.parent).get(unicodedata.normalize("NFC", path.name)):
            return [path.with_name(file_name) for file_name in sorted(file_names)]
        return [path] if path.is_file() else []

    def _index_directory(self, directory: Path) -> dict[str, list[str]]:
        """Map each audio file's NFC stem, alone and with its lower-case suffix, to the file names."""
        if directory not in self._indexes:
            index = self._indexes[directory] = defaultdict(list)
            with suppress(OSError, ValueError):  # `directory` comes from a table cell, so it may be any text
                for path in directory.iterdir():
                    if (suffix := path.suffix.lower()) in AUDIO_SUFFIXES:
                        stem = unicodedata.normalize("NFC", path.stem)
                        index[stem].append(path.name)
                        index[stem + suffix].append(path.name)
        return self._indexes[directory]


def _normalize_separators(name: str) -> str:
    return name.strip().replace("\\", "/")
