"""Fill an output directory with several files, so that an interrupted attempt can be repeated."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tailtune.storage.files import read_json, require_empty_directory, write_json

_STAGING_NAME = ".tailtune-staging"
_JOURNAL_NAME = "journal.json"


@contextmanager
def stage_directory(output_directory: Path, description: str) -> Iterator[Path]:
    """Yield an empty directory whose entries move to `output_directory` when the block ends without an error.

    `output_directory` must be empty or absent; `description` names its content in the error otherwise. An error
    rolls back at once, and a killed process is rolled back by the next call.
    """
    _roll_back(output_directory)
    require_empty_directory(output_directory, description)
    directory_existed = output_directory.exists()
    # Stage inside the output directory, which may be a mount point or have a read-only parent.
    content_directory = output_directory / _STAGING_NAME / "content"
    journal_path = output_directory / _STAGING_NAME / _JOURNAL_NAME
    try:
        content_directory.mkdir(parents=True)
        yield content_directory
        names = sorted(entry.name for entry in content_directory.iterdir())
        write_json(journal_path, names)
        for name in names:
            (content_directory / name).replace(output_directory / name)
        journal_path.unlink()
    finally:
        _roll_back(output_directory)
        if not directory_existed and output_directory.is_dir() and not any(output_directory.iterdir()):
            output_directory.rmdir()


def _roll_back(output_directory: Path) -> None:
    """Delete the staging directory, and the entries that an incomplete move took out of it."""
    staging_directory = output_directory / _STAGING_NAME
    journal_path = staging_directory / _JOURNAL_NAME
    if journal_path.exists():
        for name in read_json(journal_path):
            staged_path = staging_directory / "content" / name
            if not staged_path.exists() and (output_directory / name).exists():
                (output_directory / name).replace(staged_path)
        journal_path.unlink()
    if staging_directory.exists():
        shutil.rmtree(staging_directory)
