"""The report section for human floors: each ruler's accuracy on human recordings."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.tokens import CELL_COLUMNS
from tailtune.reporting.sections import FinishedRun, Section
from tailtune.reporting.tables import Table


def build_floor_sections(runs: Sequence[FinishedRun]) -> Iterator[Section]:
    """Yield one section with the phone error rate of each corpus and ruler, and its floors by letter and by cell."""
    total_rows = []
    letter_rows = []
    cell_rows = []
    for run in runs:
        for ruler in run.rulers:
            floor = run.directory.read_floor(ruler)
            row_labels = {"corpus": floor.header["corpus"]["name"], "ruler": ruler}
            total_rows.append(
                {
                    **row_labels,
                    "phone_error": floor.header["phone_error_rate"],
                    "tokens": floor.header["tokens"],
                    "clusters": floor.header["cluster"],
                }
            )
            tokens = run.get_tokens(ruler)
            floor_estimator = FloorEstimator(floor.counts)
            letter_rows += [row_labels | row for row in _estimate_floors(tokens, floor_estimator, ["letter"])]
            cell_rows += [row_labels | row for row in _estimate_floors(tokens, floor_estimator, CELL_COLUMNS)]
    tables = [
        Table("floors", "Rulers on human speech, in percent", total_rows),
        Table("letters", "Floor by letter", letter_rows, terminal_columns=None),
        Table("cells", "Floor by cell", cell_rows, terminal_columns=None),
    ]
    yield Section("Human floors", tables=tables)


def _estimate_floors(
    tokens: pd.DataFrame, floor_estimator: FloorEstimator, group_columns: list[str]
) -> Iterator[dict[str, Any]]:
    """Yield a row with the token count and the floor for each group of `tokens`."""
    for group_values, group_tokens in tokens.groupby(group_columns):
        yield {
            **dict(zip(group_columns, group_values, strict=True)),
            "tokens": len(group_tokens),
            "floor": floor_estimator.estimate_for_tokens(group_tokens),
        }
