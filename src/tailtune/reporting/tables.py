"""Result tables, formatted for the terminal, HTML, CSV and LaTeX."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import KW_ONLY, astuple, dataclass
from math import nan
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from tailtune.analysis.intervals import MAX_INTERVAL_WIDTH, ClopperPearsonEstimate, Estimate
from tailtune.analysis.significance import adjust_holm

P_VALUE_COLUMNS = ("p", "holm")
SCREENING_WORDS_ADVICE = "raise probe.screening_words"

_LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "[": "{[}",
        "]": "{]}",
        "<": "$<$",
        ">": "$>$",
        "|": "$|$",
        "×": r"$\times$",
    }
)
_FORMULA_PREFIX = re.compile(r"\s*[=+\-@]|[\t\r]")
_MAX_LOG_ODDS_INTERVAL_WIDTH = 20.0  # for estimates in `Table.unscaled_columns`
_REDIRECTED_CONSOLE_WIDTH = 200  # characters


@dataclass(frozen=True)
class Table:
    """Rows of results. Floats and estimates are proportions: they are displayed in percent, and CSV keeps 0 to 1.

    Attributes:
        name: The file stem in `report/`, and the table's name in wandb.
        title: The caption on the page and in the terminal.
        rows: Values by column. A row may omit columns.
        unscaled_columns: Columns whose values are not proportions, such as p-values and seconds.
        terminal_columns: Columns to print. An empty sequence prints all, and None omits the table.
        decimals: Decimal digits of a percentage.
        sample_unit: What an estimate with an uninformative interval has too few of.
        sample_size_advice: The setting that increases the number of `sample_unit`.

    """

    name: str
    title: str
    rows: Sequence[dict[str, Any]]
    _: KW_ONLY
    unscaled_columns: Collection[str] = ()
    terminal_columns: Sequence[str] | None = ()
    decimals: int = 1
    sample_unit: str = "words"
    sample_size_advice: str = "raise probe.reserve_words"

    @property
    def columns(self) -> list[str]:
        """The columns of all rows, in order of first occurrence."""
        return list(dict.fromkeys(column for row in self.rows for column in row))

    def format_rows(self, columns: Sequence[str] = ()) -> list[list[str]]:
        """Return the header and then each row as strings, for `columns` (default: all)."""
        columns = columns or self.columns
        header = [column.replace("_", " ") for column in columns]
        body = [[self._format_cell(row.get(column), column) for column in columns] for row in self.rows]
        return [header, *body]

    def get_footnote(self, columns: Sequence[str] = ()) -> str:
        """Return the advice for estimates in `columns` (default: all) that have no interval, or "" if all have one."""
        columns = columns or self.columns
        if any(self._has_uninformative_interval(row.get(column), column) for row in self.rows for column in columns):
            return self._sample_size_note
        return ""

    def to_dataframe(self) -> pd.DataFrame:
        """Return the rows with each estimate as three columns. An uninformative interval is NaN, with a `note`."""
        return pd.DataFrame([self._expand_estimates(row) for row in self.rows])

    def to_csv(self) -> str:
        """Return `to_dataframe()` as CSV, with spreadsheet formulas escaped."""
        return format_spreadsheet_csv(self.to_dataframe())

    def to_latex(self) -> str:
        """Return a `tabular` environment for the booktabs package, with the footnote as a comment."""
        header, *body = map(_format_latex_row, self.format_rows())
        alignment = "l" * len(self.columns)
        lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body]
        lines += [r"\bottomrule", r"\end{tabular}"]
        if footnote := self.get_footnote():
            lines.append(f"% {footnote}")
        return "\n".join(lines) + "\n"

    def print(self, console: Console) -> None:
        """Print the title, `terminal_columns` and the footnote. An empty table prints nothing."""
        if self.terminal_columns is None or not self.rows:
            return
        header, *body = self.format_rows(self.terminal_columns)
        table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for column in header:
            table.add_column(column, overflow="fold")
        for row in body:
            table.add_row(*row)
        console.print(self.title, table, sep="\n")
        if footnote := self.get_footnote(self.terminal_columns):
            console.print(footnote, soft_wrap=True)

    @property
    def _sample_size_note(self) -> str:
        return f"There are too few {self.sample_unit} for an interval: {self.sample_size_advice}."

    def _has_uninformative_interval(self, value: Any, column: str) -> bool:
        max_width = _MAX_LOG_ODDS_INTERVAL_WIDTH if column in self.unscaled_columns else MAX_INTERVAL_WIDTH
        return isinstance(value, Estimate) and pd.notna(value.value) and not value.is_informative(max_width)

    def _expand_estimates(self, row: dict[str, Any]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for column, value in row.items():
            record[column] = value
            if isinstance(value, Estimate):
                record |= {column: value.value, f"{column}_low": value.low, f"{column}_high": value.high}
        for column, value in row.items():  # a second pass, so that `note` follows the value columns
            if self._has_uninformative_interval(value, column):
                record |= {f"{column}_low": nan, f"{column}_high": nan, "note": self._sample_size_note}
        if bounded_columns := [column for column, value in row.items() if isinstance(value, ClopperPearsonEstimate)]:
            record["bounded"] = " ".join(bounded_columns)
        return record

    def _format_cell(self, value: Any, column: str) -> str:
        if isinstance(value, Estimate):
            return self._format_estimate(value, column)
        if pd.isna(value):
            return "–"
        if not isinstance(value, float):
            return str(value)
        if column in self.unscaled_columns:
            return f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"
        return f"{round(100 * value, self.decimals):z.{self.decimals}f}"

    def _format_estimate(self, estimate: Estimate, column: str) -> str:
        value, low, high = (self._format_cell(number, column) for number in astuple(estimate))
        if pd.isna(estimate.value):
            return value
        if self._has_uninformative_interval(estimate, column):
            return f"{value} (too few {self.sample_unit})"
        marker = "*" if isinstance(estimate, ClopperPearsonEstimate) else ""
        return f"{value} [{low}, {high}]{marker}"


def add_holm_column(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return `rows` with a `holm` column: their `p` values after Holm's correction."""
    adjusted_p_values = adjust_holm(pd.Series([row["p"] for row in rows]))
    return [{**row, "holm": p_value} for row, p_value in zip(rows, adjusted_p_values, strict=True)]


def format_percent(estimate: Estimate, sample_unit: str = "words") -> str:
    """Format `estimate` for a sentence, as in `36% [20%, 51%]` or `36% (too few words)`."""
    if pd.isna(estimate.value):
        return "undefined"
    if not estimate.is_informative():
        return f"{estimate.value:z.0%} (too few {sample_unit})"
    return f"{estimate.value:z.0%} [{estimate.low:z.0%}, {estimate.high:z.0%}]"


def create_results_console() -> Console:
    """Create a console on standard output that prints text literally, without markup or highlighting."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _REDIRECTED_CONSOLE_WIDTH  # a file or pipe has no width, and rich would wrap at 80
    return console


def format_spreadsheet_csv(table: pd.DataFrame) -> str:
    """Format `table` as CSV without a byte order mark. A string such as =1+1 is escaped so that it is no formula."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    for row in [table.columns, *table.itertuples(index=False)]:
        writer.writerow(map(_format_csv_cell, row))
    return buffer.getvalue()


def _format_csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return "'" + value if _FORMULA_PREFIX.match(value) else value
    if pd.isna(value):
        return ""
    return f"{value:.6g}" if isinstance(value, float) else value


def _format_latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cell.translate(_LATEX_ESCAPES) for cell in cells) + r" \\"
