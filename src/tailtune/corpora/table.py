"""A CSV, TSV or JSON Lines table with an audio path, a text and an optional speaker in each row."""

import json
from collections.abc import Iterator
from pathlib import Path

from tailtune.corpora.base import Corpus, Utterance, require_existing_root
from tailtune.corpora.delimited import (
    REQUIRED_ROLES,
    ColumnAliases,
    Row,
    find_columns,
    read_numbered_lines,
    read_rows_with_header,
)
from tailtune.corpora.finder import AudioFinder, find_audio_subdirectories
from tailtune.corpora.problems import Problem
from tailtune.errors import UserError

COLUMN_ALIASES = {
    "audio": (
        "audio",
        "path",
        "file",
        "wav",
        "audio_path",
        "audio_file",
        "audio_filepath",
        "file_name",
        "filename",
        "file_path",
    ),
    "text": ("text", "sentence", "transcript", "transcription"),
    "speaker": ("speaker", "speaker_id", "speaker_name", "client_id"),
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")  # of the files that are searched for in a directory
_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".json")


def read_table(root: Path | str | None, skip_bad: bool = False) -> Corpus:
    """Read the corpus at `root`, which is a table or a directory with exactly one.

    Audio paths are absolute, or relative to the table's directory.
    """
    path = require_existing_root(root)
    table_path = _find_single_table(path) if path.is_dir() else path
    directory = table_path.parent
    finder = AudioFinder(directory, fallback_directories=find_audio_subdirectories(directory))
    return Corpus.of(table_path.name, read_table_utterances(table_path, COLUMN_ALIASES, finder), skip_bad)


def read_table_utterances(
    path: Path, column_aliases: ColumnAliases, finder: AudioFinder
) -> Iterator[Utterance | Problem]:
    """Yield each row's utterance. Its id is the resolved audio path, so two spellings of a path are duplicates."""
    if path.suffix.lower() in _JSON_LINES_SUFFIXES:
        rows = _read_json_rows(path, column_aliases)
    else:
        rows = read_rows_with_header(path, column_aliases, finder.has_recording)
    for row in rows:
        if isinstance(row, Problem):
            yield row
        else:
            speaker = row.fields.get("speaker", "")
            yield finder.create_utterance(row.fields["audio"], row.fields["text"], row.origin, speaker)


def _find_single_table(directory: Path) -> Path:
    paths = [path for path in sorted(directory.glob("[!.~]*")) if path.suffix.lower() in _TABLE_SUFFIXES]
    if len(paths) != 1:
        raise UserError(
            f"corpus.root: {directory} has {len(paths)} CSV, TSV or JSON Lines files. Set it to the path of one file."
        )
    return paths[0]


def _read_json_rows(path: Path, column_aliases: ColumnAliases) -> Iterator[Row | Problem]:
    for line_number, line in read_numbered_lines(path):
        origin = f"{path}:{line_number}"
        try:
            record = json.loads(line)
        except json.JSONDecodeError, RecursionError:
            record = None
        if not isinstance(record, dict):
            yield Problem(origin, "this is not one JSON object on one line")
            continue
        values = list(record.values())
        fields = {role: values[index] for role, index in find_columns(list(record), column_aliases, origin).items()}
        if missing_roles := [role for role in REQUIRED_ROLES if not isinstance(fields.get(role), str)]:
            yield Problem(origin, f"there is no string under the key {missing_roles[0]!r}")
        else:
            yield Row(origin, {role: str(value).strip() for role, value in fields.items() if value is not None})
