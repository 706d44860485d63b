"""Accuracy of cells (letter × position × carrier phrase), compared with their floors (human baselines)."""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from tailtune.analysis.intervals import SPEAKER_CORRELATION, UNDEFINED, Estimate, estimate_clustered_proportion
from tailtune.analysis.tokens import CELL_COLUMNS, filter_scorable_tokens

FAILURE_MARGIN = 0.10  # a cell fails if its accuracy is more than this below the floor
MIN_FLOOR_TOKENS = 20  # a floor with fewer human tokens is pooled over cells
MIN_FLOOR_ACCURACY = 0.20  # a lower floor makes the cell unjudgeable


@dataclass(frozen=True)
class FloorEstimator:
    """Estimates human accuracy from `counts` by cluster, letter, position, frame and Zipf value.

    `metric` is the column that counts correct tokens: "correct" (strict scoring) or "relaxed".
    """

    counts: pd.DataFrame
    metric: str = "correct"

    def _select_counts(self, letter: str, position: str, frame: str) -> pd.DataFrame | None:
        """Return a cell's counts, pooled over positions and then over frames until they have `MIN_FLOOR_TOKENS`."""
        letter_counts = self.counts[self.counts["letter"] == letter]
        frame_counts = letter_counts[letter_counts["frame"] == frame]
        cell_counts = frame_counts[frame_counts["position"] == position]
        for counts in (cell_counts, frame_counts, letter_counts):
            if counts["tokens"].sum() >= MIN_FLOOR_TOKENS:
                return counts
        return None

    def estimate_for_cells(self, cells: Counter[tuple[str, str, str]]) -> Estimate:
        """Average the floors of `cells`, weighted by their probe token counts. It is undefined if any of them is."""
        if not cells:
            return UNDEFINED
        weighted_floors = []
        for cell, token_count in cells.items():
            counts = self._select_counts(*cell)
            if counts is None:
                return UNDEFINED
            sums = counts.groupby("cluster")[[self.metric, "tokens"]].sum()
            floor = estimate_clustered_proportion(sums[self.metric], sums["tokens"], SPEAKER_CORRELATION)
            weighted_floors.append((token_count / cells.total(), floor))
        # Cells share speakers, and some share tokens, so their errors are treated as perfectly correlated.
        return Estimate(
            value=sum(weight * floor.value for weight, floor in weighted_floors),
            low=sum(weight * floor.low for weight, floor in weighted_floors),
            high=sum(weight * floor.high for weight, floor in weighted_floors),
        )

    def estimate_for_tokens(self, tokens: pd.DataFrame) -> Estimate:
        """Estimate the floor of the cells that `tokens` belong to, weighted by their row counts."""
        return self.estimate_for_cells(Counter(tokens[CELL_COLUMNS].itertuples(index=False, name=None)))


def count_tokens_by_word(tokens: pd.DataFrame, metric: str = "correct") -> tuple[pd.Series, pd.Series]:
    """Count the correct tokens and all scorable tokens, each indexed by (letter, word)."""
    outcomes_by_word = filter_scorable_tokens(tokens).groupby(["letter", "word"])[metric]
    return outcomes_by_word.sum(), outcomes_by_word.size()


def estimate_accuracy(tokens: pd.DataFrame, metric: str = "correct") -> Estimate:
    """Estimate token accuracy with words as clusters. `metric` is "correct" (strict scoring) or "relaxed"."""
    return estimate_clustered_proportion(*count_tokens_by_word(tokens, metric))


def classify_deficit(accuracy: Estimate, floor: Estimate) -> str:
    """Return the verdict from the interval of `accuracy` − `floor`.

    It is "fails" if the whole interval is below −`FAILURE_MARGIN`, "passes" if it is above, and otherwise "undecided".
    An undefined input, or a floor under `MIN_FLOOR_ACCURACY`, gives "unjudgeable".
    """
    if pd.isna(accuracy.value) or not floor.value >= MIN_FLOOR_ACCURACY:
        return "unjudgeable"
    difference = accuracy.subtract(floor)
    if difference.high < -FAILURE_MARGIN:
        return "fails"
    if difference.low > -FAILURE_MARGIN:
        return "passes"
    return "undecided"
