"""The report of `dry_run=true`: the planned work, and the statistical power for each letter."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.intervals import UNDEFINED
from tailtune.analysis.power import compute_detectable_deficit, compute_detectable_gain
from tailtune.analysis.tokens import CELL_COLUMNS
from tailtune.probing.trials import Trial
from tailtune.reporting.tables import Table, create_results_console
from tailtune.storage.hub import DownloadDisabledError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class DryRunReport:
    """A description of the work, and the statistical power of its probe words."""

    description: str
    trials: Sequence[Trial] = ()
    get_floors: Callable[[], Mapping[str, FloorEstimator]] = dict  # by ruler name
    utterance_counts: Mapping[str, int] = field(default_factory=dict)  # by letter, if the run trains

    def show(self) -> list[dict[str, Any]]:
        """Print the report, and return its row for each letter."""
        rows = self._build_letter_rows()
        console = create_results_console()
        console.print(self.description, soft_wrap=True)
        effect = "gain on reserve words" if self.utterance_counts else "deficit that fails a letter"
        title = f"\nThe detectable effect is the smallest {effect} with 80% power, in points"
        Table("", title, rows).print(console)
        return rows

    def _get_first_floor(self) -> FloorEstimator | None:
        try:
            return next(iter(self.get_floors().values()), None)
        except DownloadDisabledError:
            logger.info("A dry run measures no floor and downloads no ruler, so it cannot count floor tokens here.")
            return None

    def _build_letter_rows(self) -> list[dict[str, Any]]:
        floor = self._get_first_floor()
        spans = [(trial.item.span, trial.item.split) for trial in self.trials]
        records = [(span.letter, span.position, span.frame, span.word, split) for span, split in spans]
        tokens = pd.DataFrame(records, columns=[*CELL_COLUMNS, "word", "split"])
        rows = []
        for letter, letter_tokens in tokens.groupby("letter"):
            word_counts = letter_tokens.groupby("split", sort=False)["word"].nunique()
            row = {"letter": letter, **{f"{split}_words": int(count) for split, count in word_counts.items()}}
            row["floor_tokens"] = _count_floor_tokens(floor, letter) if floor else None
            if self.utterance_counts:
                row["utterances"] = self.utterance_counts[letter]
                row["detectable"] = compute_detectable_gain(word_counts["reserve"])
            else:
                floor_estimate = floor.estimate_for_tokens(letter_tokens) if floor else UNDEFINED
                row["detectable"] = compute_detectable_deficit(word_counts["screening"], floor_estimate)
            rows.append(row)
        return rows


def _count_floor_tokens(floor: FloorEstimator, letter: str) -> int:
    return int(floor.counts.loc[floor.counts["letter"] == letter, "tokens"].sum())
