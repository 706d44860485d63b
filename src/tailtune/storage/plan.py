"""The append-only plan log: one JSON line per frozen version of a plan, hash-chained through the key `seal`."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock

from tailtune.errors import UserError
from tailtune.storage.files import read_text, validate_format
from tailtune.storage.hashing import compute_hash, hash_file

FORMAT_VERSION = 1
Entry = dict[str, Any]


def get_log_path(plan_path: Path) -> Path:
    """Return `plan_path` with ".log" appended."""
    return plan_path.with_name(plan_path.name + ".log")


def hash_frozen_file(path: Path) -> str:
    """Return a file's SHA-256. UTF-8 text is hashed with Unix line ends, so that a checkout on Windows verifies."""
    try:
        return hashlib.sha256(read_text(path).encode()).hexdigest()
    except UserError:
        return hash_file(path)


def read_log(plan_path: Path) -> list[Entry]:
    """Return the entries of the plan's log, or none if it has no log. Raise `UserError` if the hash chain is broken."""
    log_path = get_log_path(plan_path)
    if not log_path.exists():
        return []
    lines = [line for line in read_text(log_path).split("\n") if line.strip()]
    entries: list[Entry] = []
    for entry_number, line in enumerate(lines, start=1):
        try:
            entry = dict(json.loads(line))
        except TypeError, ValueError:
            raise UserError(f"{log_path}: entry {entry_number} is not a JSON object. Restore the log.") from None
        validate_format(entry, FORMAT_VERSION, "plan log", log_path)
        if entry.get("seal") != _compute_chain_hash(entry, entries):
            raise UserError(
                f"{log_path}: entry {entry_number} was edited, or one before it was removed. Restore the log."
            )
        entries.append(entry)
    return entries


def append_entry(plan_path: Path, hashes: Mapping[str, Any], reason: str) -> Entry:
    """Append an entry with `hashes` unless the latest entry has the same, and return the latest entry.

    Every entry after the first is an amendment, and requires a `reason`.
    """
    log_path = get_log_path(plan_path)
    with FileLock(log_path.with_name(f".{log_path.name}.lock")):
        entries = read_log(plan_path)
        if entries and all(entries[-1][name] == value for name, value in hashes.items()):
            return entries[-1]
        if entries and not reason.strip():
            raise UserError(f"{plan_path} is already frozen with other hashes. Give --reason for the amendment.")
        timestamp = datetime.now(UTC).isoformat(timespec="seconds")
        entry = {"format": FORMAT_VERSION, "entry": len(entries) + 1, "time": timestamp, "reason": reason, **hashes}
        entry["seal"] = _compute_chain_hash(entry, entries)
        line = json.dumps(entry, ensure_ascii=False) + "\n"
        if entries and not read_text(log_path).endswith("\n"):
            line = "\n" + line
        with log_path.open("a", encoding="utf-8", newline="") as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())
    return entry


def _compute_chain_hash(entry: Entry, previous_entries: Sequence[Entry]) -> str:
    """Hash the fields of `entry`, except `seal`, together with the `seal` of the preceding entry."""
    fields = {name: value for name, value in entry.items() if name != "seal"}
    return compute_hash(fields, previous_entries[-1]["seal"] if previous_entries else None)
