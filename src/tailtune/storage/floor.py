"""The file format of a floor (human baseline)."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from tailtune.storage.tables import read_table, write_table

FORMAT_VERSION = 1


@dataclass(frozen=True)
class FloorFile:
    """Token counts on human recordings, with a `header` that identifies the ruler, G2P, language and corpus.

    `counts` has the columns `tokens`, `correct` and `relaxed` for each cluster, letter, position, frame and Zipf value.
    """

    counts: pd.DataFrame
    header: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> FloorFile:
        """Read a Parquet floor file. Raise `UserError` if it is corrupt or of a newer format."""
        return cls(*read_table(path, "floor", FORMAT_VERSION))

    def write(self, path: Path) -> None:
        """Write the floor atomically as Parquet, with the current format version."""
        write_table(path, self.counts, {**self.header, "format": FORMAT_VERSION})
