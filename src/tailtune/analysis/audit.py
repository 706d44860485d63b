"""Verdicts of the letter audit, for each cell and each letter of a voice."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tailtune.analysis.cells import FloorEstimator, classify_deficit, count_tokens_by_word, estimate_accuracy
from tailtune.analysis.intervals import Estimate, compute_effective_sample, estimate_agresti_coull
from tailtune.analysis.tokens import CELL_COLUMNS, CORRECT, UNJUDGEABLE, filter_scorable_tokens

VERDICTS = ("fails", "passes", "undecided", "unjudgeable")
_MAX_CONFUSION_COUNT = 3
_MAX_ADDITIONAL_WORDS = 1000


def compute_cell_verdicts(
    tokens: pd.DataFrame,
    floors: FloorEstimator,
    group_columns: Sequence[str] = CELL_COLUMNS,
    band: FloorEstimator | None = None,
) -> pd.DataFrame:
    """Tabulate accuracy, floor and verdict from one ruler's tokens, with a row per group of `group_columns`.

    The default groups are cells, and `["letter"]` pools each letter's cells. `band` is the floor on words of the
    probes' frequency band, and adds the column `band_floor`.
    """
    relaxed_floors = FloorEstimator(floors.counts, "relaxed")
    rows = []
    for group_values, group_tokens in tokens.groupby(list(group_columns)):
        accuracy = estimate_accuracy(group_tokens)
        floor = floors.estimate_for_tokens(group_tokens)
        verdict = classify_deficit(accuracy, floor)
        relaxed_accuracy = estimate_accuracy(group_tokens, "relaxed")
        relaxed_floor = relaxed_floors.estimate_for_tokens(group_tokens)
        additional_words: int | None = 0
        if verdict == "undecided":
            additional_words = estimate_required_words(*count_tokens_by_word(group_tokens), floor)
        rows.append(
            {
                **dict(zip(group_columns, group_values, strict=True)),
                "words": filter_scorable_tokens(group_tokens)["word"].nunique(),
                "accuracy": accuracy,
                "floor": floor,
                **({"band_floor": band.estimate_for_tokens(group_tokens)} if band else {}),
                "difference": accuracy.subtract(floor),
                "verdict": verdict,
                "more_words": additional_words,
                "relaxed": relaxed_accuracy,
                "relaxed_floor": relaxed_floor,
                "relaxed_verdict": classify_deficit(relaxed_accuracy, relaxed_floor),
                "heard_instead": summarize_confusions(group_tokens),
            }
        )
    return pd.DataFrame(rows).astype({"more_words": "Int64"})


def summarize_confusions(tokens: pd.DataFrame) -> str:
    """Format the most frequent recognition errors with their counts, as in "b ×3, nothing ×1"."""
    is_error = ~tokens["outcome"].isin([CORRECT, UNJUDGEABLE])
    confusions = Counter(tokens.loc[is_error, "heard"]).most_common(_MAX_CONFUSION_COUNT)
    return ", ".join(f"{phones or 'nothing'} ×{count}" for phones, count in confusions)


def estimate_required_words(correct_counts: ArrayLike, token_counts: ArrayLike, floor: Estimate) -> int | None:
    """Estimate from per-word counts how many more words would decide the verdict, at unchanged accuracy.

    Return None if `_MAX_ADDITIONAL_WORDS` would not.
    """
    accuracy, effective_size = compute_effective_sample(correct_counts, token_counts)
    word_count = np.size(token_counts)
    for additional_words in range(1, _MAX_ADDITIONAL_WORDS + 1):
        projected_size = effective_size * (word_count + additional_words) / word_count
        if classify_deficit(estimate_agresti_coull(accuracy, projected_size), floor) != "undecided":
            return additional_words
    return None


def summarize_audit(tokens: pd.DataFrame, floors: FloorEstimator) -> dict[str, Any]:
    """Compute the audit's metrics for summary.json. A letter is failing if it fails pooled, or in any cell."""
    cells = compute_cell_verdicts(tokens, floors)
    letters = compute_cell_verdicts(tokens, floors, ["letter"])
    verdict_counts = Counter(cells["verdict"])
    cells_and_letters = pd.concat([cells, letters])
    return {
        "cells": len(cells),
        "failing_cells": verdict_counts["fails"],
        "passing_cells": verdict_counts["passes"],
        "undecided_cells": verdict_counts["undecided"],
        "unjudgeable_cells": verdict_counts["unjudgeable"],
        "failing_letters": sorted(set(cells_and_letters.loc[cells_and_letters["verdict"] == "fails", "letter"])),
        "letters": {
            row.letter: {"accuracy": row.accuracy.value, "floor": row.floor.value, "verdict": row.verdict}
            for row in letters.itertuples()
        },
    }
