"""The layout of a run directory, with functions to read, write, lock and find runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from tailtune.errors import UserError
from tailtune.storage.files import TEMPORARY_PREFIX, read_json, validate_format, write_json, write_text
from tailtune.storage.floor import FloorFile
from tailtune.storage.migration import upgrade_summary
from tailtune.storage.tables import read_table, write_table
from tailtune.trees import convert_to_json, list_differences

FORMAT_VERSION = 1
_LOCK_NAME = ".lock"
_MAX_REPORTED_DIFFERENCES = 5
_FILE_MANAGER_NAMES = (".DS_Store", ".directory", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class RunDirectory:
    """The output directory of one run. All writes are atomic."""

    path: Path

    @property
    def audio_directory(self) -> Path:
        """Return the directory of the run's audio samples."""
        return self.path / "audio"

    @property
    def checkpoint_path(self) -> Path:
        """Return the path of the latest checkpoint, from which training resumes."""
        return self.path / "checkpoints" / "last.safetensors"

    @property
    def final_weights_path(self) -> Path:
        """Return the path of the weights that a finished training run keeps."""
        return self.path / "checkpoints" / "kept.safetensors"

    @property
    def trained_weights_path(self) -> Path:
        """Return the path of the weights that `experiment=finetune` trained, whether or not its gate kept them."""
        return self.path / "checkpoints" / "trained.safetensors"

    @property
    def sentence_scores_path(self) -> Path:
        """Return the path of the table with a row for each gate sentence and voice."""
        return self.path / "sentences.parquet"

    @property
    def log_path(self) -> Path:
        """Return the path of the run's text log."""
        return self.path / "run.log"

    def exists(self) -> bool:
        """Return whether the directory contains a run, finished or not."""
        return (self.path / "summary.json").is_file()

    def read_summary(self) -> dict[str, Any]:
        """Read summary.json, validate its format version, and migrate it to the current layout."""
        summary = read_json(self.path / "summary.json")
        validate_format(summary if isinstance(summary, dict) else {}, FORMAT_VERSION, "run directory", self.path)
        return upgrade_summary(summary)

    def read_finished_summary(self) -> dict[str, Any]:
        """Read summary.json. Raise `UserError` if it is missing or the run has not finished."""
        if not self.exists():
            raise UserError(f"{self.path} is not a run directory: it has no summary.json.")
        summary = self.read_summary()
        if summary["status"] != "finished":
            raise UserError(f"The run in {self.path} is {summary['status']}. Repeat its command to finish it.")
        return summary

    def write_summary(self, summary: Mapping[str, Any]) -> None:
        """Write summary.json with the format version. NaN and infinite values become null."""
        write_json(self.path / "summary.json", convert_to_json({"format": FORMAT_VERSION, **summary}))

    def read_tokens(self) -> pd.DataFrame:
        """Read the token table of the run's task from tokens.parquet."""
        return read_table(self.path / "tokens.parquet", "token table", FORMAT_VERSION)[0]

    def write_tokens(self, tokens: pd.DataFrame) -> None:
        """Write tokens.parquet, without the index of `tokens`."""
        write_table(self.path / "tokens.parquet", tokens, {"format": FORMAT_VERSION})

    def read_word_tokens(self) -> pd.DataFrame:
        """Read the word verifier's token table of a training run from watched.parquet."""
        return read_table(self.path / "watched.parquet", "token table", FORMAT_VERSION)[0]

    def write_word_tokens(self, tokens: pd.DataFrame) -> None:
        """Write watched.parquet, without the index of `tokens`."""
        write_table(self.path / "watched.parquet", tokens, {"format": FORMAT_VERSION})

    def read_sentence_scores(self) -> pd.DataFrame:
        """Read sentences.parquet."""
        return read_table(self.sentence_scores_path, "sentence table", FORMAT_VERSION)[0]

    def write_sentence_scores(self, scores: pd.DataFrame) -> None:
        """Write sentences.parquet, without the index of `scores`."""
        write_table(self.sentence_scores_path, scores, {"format": FORMAT_VERSION})

    def read_curves(self) -> pd.DataFrame:
        """Read the training curves, indexed by update. The pyarrow engine parses floats exactly."""
        return pd.read_csv(self.path / "curves.csv", index_col="update", engine="pyarrow")

    def write_curves(self, curves: pd.DataFrame) -> None:
        """Write curves.csv, with the index of `curves` as the column `update`."""
        write_text(self.path / "curves.csv", curves.to_csv(index_label="update", lineterminator="\n"))

    def get_floor_path(self, ruler: str) -> Path:
        """Return the path of the run's floor (human baseline) for the ruler of that name."""
        return self.path / "floors" / f"{ruler}.parquet"

    def read_floor(self, ruler: str) -> FloorFile:
        """Read the run's floor for the ruler of that name."""
        return FloorFile.read(self.get_floor_path(ruler))

    def load_matching_summary(self, setup: Mapping[str, Any]) -> dict[str, Any] | None:
        """Return the summary of an earlier run with the same `setup`, or None if the directory is unused.

        Raise `UserError` if the directory contains a run with another setup, or unrelated files.
        """
        if self.exists():
            summary = self.read_summary()
            differences = list_differences(_fill_unrecorded_inputs(summary["setup"], setup), setup)
            if differences:
                # List `identity` hashes last: they change with the settings, which are more informative.
                differences.sort(key=lambda difference: "identity was" in difference)
                details = "; ".join(differences[:_MAX_REPORTED_DIFFERENCES])
                raise UserError(f"run_dir: {self.path} holds another run ({details}). Choose a new run_dir.")
            return summary
        if self.path.is_file() or not all(_is_ignorable(entry) for entry in self.path.glob("*")):
            raise UserError(f"run_dir: {self.path} exists and is not a run directory. Choose a new run_dir.")
        return None

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Acquire the directory's exclusive lock without blocking, and delete stale temporary files.

        The operating system releases the lock if this process is killed.
        """
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK_NAME).acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"run_dir: another command is writing to {self.path}. Wait, or choose a new run_dir."
            ) from None
        with lock:
            for temporary_path in self.path.rglob(f"{TEMPORARY_PREFIX}*"):
                temporary_path.unlink()
            yield


def _fill_unrecorded_inputs(recorded_setup: Mapping[str, Any], setup: Mapping[str, Any]) -> dict[str, Any]:
    """Take `inputs` from `setup` if `recorded_setup` has none, since they cannot be compared."""
    return {"inputs": setup.get("inputs", {}), **recorded_setup}


def _is_ignorable(entry: Path) -> bool:
    """Return whether a file manager wrote `entry`, or a job that ended before its first summary."""
    return entry.name in (_LOCK_NAME, "wandb", *_FILE_MANAGER_NAMES) or entry.name.startswith((TEMPORARY_PREFIX, "._"))


def find_runs(directory: Path) -> list[RunDirectory]:
    """Return the run in `directory`, or else all runs below it, in path order.

    Hidden directories are skipped. A symbolic link is followed only if it points directly to a run.
    """
    if RunDirectory(directory).exists():
        return [RunDirectory(directory)]
    runs = []
    for child in sorted(directory.glob("*")):
        if not child.is_dir() or child.name.startswith("."):
            continue
        if not child.is_symlink() or RunDirectory(child).exists():
            runs += find_runs(child)
    return runs
