"""Metrics of E4 on reserve (test) words: accuracy in each state of the voice, recovery and drift."""

from collections.abc import Mapping, Sequence
from math import nan
from typing import Any

import pandas as pd

from tailtune.analysis.cells import FloorEstimator, estimate_accuracy
from tailtune.analysis.gaps import MIN_GAP
from tailtune.analysis.intervals import (
    UNDEFINED,
    Estimate,
    estimate_paired_difference,
    estimate_paired_ratio,
    serialize_estimates,
)
from tailtune.analysis.tokens import compute_word_accuracies

STATES = ("released", "start", "trained", "kept")


def compute_state_metrics(tokens: pd.DataFrame) -> dict[str, Estimate]:
    """Compute accuracy and recovery from one ruler's reserve tokens.

    `recovery` is that of the kept rows, which the gate may have taken from an untrained candidate, and
    `trained_recovery` that of the trained rows. Both are undefined unless `start` is `MIN_GAP` below `released`.
    """
    if tokens.empty:
        return dict.fromkeys([*STATES, "trained_change", "kept_change", "trained_recovery", "recovery"], UNDEFINED)
    accuracies = compute_word_accuracies(tokens, "state")
    deficits = accuracies["released"] - accuracies["start"]

    def compute_recovery(state: str) -> Estimate:
        if deficits.mean() >= MIN_GAP:
            return estimate_paired_ratio(accuracies[state] - accuracies["start"], deficits)
        return UNDEFINED

    return {
        **{state: estimate_accuracy(tokens[tokens["state"] == state]) for state in STATES},
        "trained_change": estimate_paired_difference(accuracies["trained"] - accuracies["start"]),
        "kept_change": estimate_paired_difference(accuracies["kept"] - accuracies["start"]),
        "trained_recovery": compute_recovery("trained"),
        "recovery": compute_recovery("kept"),
    }


def get_kept_rows(gate: Mapping[str, Any], sounds: Mapping[str, Sequence[str]]) -> dict[str, dict[str, str]]:
    """Return the kind of row kept, by letter and symbol: trained, start, or an untrained copy, blend or rescaled.

    `gate` and `sounds` are the summary's entries of those names. Without a gate decision the trained row is kept.
    """
    decisions = {symbol: row["kept"] for symbol, row in gate["rows"].items()}
    return {
        letter: {symbol: decisions.get(symbol, "trained") for symbol in "".join(letter_sounds)}
        for letter, letter_sounds in sounds.items()
    }


def summarize_repair(tokens: pd.DataFrame, floors: FloorEstimator) -> dict[str, Any]:
    """Compute the metrics for summary.json from one ruler's tokens: of all targets, each, and untouched letters."""
    reserve = tokens[tokens["split"] == "reserve"]
    targets = reserve[reserve["target"]]
    return {
        "reserve": _summarize_group(targets, floors),
        "letters": {
            letter: _summarize_group(letter_tokens, floors) for letter, letter_tokens in targets.groupby("letter")
        },
        "untouched": _summarize_group(reserve[~reserve["target"]], floors),
    }


def _summarize_group(tokens: pd.DataFrame, floors: FloorEstimator) -> dict[str, Any]:
    kept_tokens = tokens[tokens["state"] == "kept"]
    floor = floors.estimate_for_tokens(kept_tokens).value if len(kept_tokens) else nan
    return serialize_estimates({**compute_state_metrics(tokens), "floor": floor, "tokens": len(kept_tokens)})
