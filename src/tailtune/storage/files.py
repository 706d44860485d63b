"""Validated reading of text files, and atomic writing."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tailtune.errors import UserError

MAX_TEXT_BYTES = 1 << 30  # Common Voice's largest table is about half of this
TEMPORARY_PREFIX = ".partial-"  # of a file that `write_atomically` has not renamed yet


def read_text(path: Path) -> str:
    """Read UTF-8 text with an optional byte order mark. Raise `UserError` if it is unreadable or too large."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 30} GiB. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}:{line_number}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None


def read_json(path: Path) -> Any:
    """Parse a JSON file. Raise `UserError` with the line number if it is invalid."""
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: this is not valid JSON ({error.msg}).") from None


@contextmanager
def write_atomically(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that atomically replaces `path` if the block raises no exception.

    With `durable`, the content is flushed to disk first.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{TEMPORARY_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary_path
        if durable:
            with temporary_path.open("rb+") as file:
                os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` atomically as UTF-8, without translating line ends."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    """Write `value` atomically as indented JSON, without escaping non-ASCII characters."""
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def require_empty_directory(directory: Path, description: str) -> None:
    """Raise `UserError` if `directory` is a file or has entries that are not hidden. `description` names the output."""
    if directory.is_file() or any(directory.glob("[!.]*")):
        raise UserError(f"{directory} exists and is not empty. Choose a new directory for {description}.")


def validate_format(header: Mapping[str, Any], max_version: int, description: str, path: Path) -> None:
    """Raise `UserError` unless `header["format"]` is an integer up to `max_version`. `description` is the file type."""
    version = header.get("format")
    if not isinstance(version, int):
        raise UserError(f"{path} is not a tailtune {description}.")
    if version > max_version:
        raise UserError(
            f"{path} is a {description} of format {version}, and this tailtune reads up to format {max_version}. "
            "Upgrade tailtune."
        )


def create_read_error(path: Path, description: str, error: Exception) -> UserError:
    """Convert the `error` of a binary file's parser to a `UserError`. `description` is the file type."""
    return UserError(f"Cannot read the {description} {path}: it is missing, truncated or corrupt ({error}).")
