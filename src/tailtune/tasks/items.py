"""The list of texts for another system to synthesize. Its audio is then evaluated with `voice=folder`."""

import logging
from codecs import BOM_UTF8
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from tailtune.errors import UserError
from tailtune.reporting.tables import format_spreadsheet_csv
from tailtune.settings import Job
from tailtune.storage.files import write_text
from tailtune.voices.base import Line
from tailtune.voices.folder import compute_item_id

logger = logging.getLogger(__name__)


class PreparedItemList:
    """A task that writes (line, take index) pairs to `items.csv` in `job.run_dir`."""

    def __init__(self, job: Job, lines: Iterable[tuple[Line, int]]) -> None:
        items = pd.DataFrame([{"id": compute_item_id(line), "text": line.text, "take": take} for line, take in lines])
        self.item_count = items["id"].nunique()
        self.path = job.run_dir.expanduser() / "items.csv"
        self.text = format_spreadsheet_csv(items.drop_duplicates())
        # tailtune 0.1.0 wrote the same list with a byte order mark.
        if self.path.exists() and self.path.read_bytes().removeprefix(BOM_UTF8) != self.text.encode():
            raise UserError(f"run_dir: {self.path} contains a different item list. Choose a new run_dir.")

    def run(self) -> Path:
        """Write `items.csv`, and return its path."""
        write_text(self.path, self.text)
        logger.info(f"Wrote {self.item_count} items to {self.path}. Synthesize each to DIR/<id>.wav, for voice=folder.")
        return self.path

    def preview(self) -> Path:
        """Log the item count, and return the path without writing the file."""
        logger.info(f"Dry run. {self.item_count} items would be written to {self.path}.")
        return self.path
