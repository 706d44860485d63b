"""The metrics of `experiment=finetune` on reserve words."""

from collections.abc import Mapping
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

STATES = ("released", "trained", "kept")
_WEAKEST_LETTER_COUNT = 3


def select_target_letters(audit_summary: Mapping[str, Any]) -> list[str]:
    """Return an audit's failing letters, or if none fails, the three that are furthest below their floors."""
    if audit_summary["failing_letters"]:
        return list(audit_summary["failing_letters"])
    differences = {
        letter: metrics["accuracy"] - metrics["floor"]
        for letter, metrics in audit_summary["letters"].items()
        if metrics["verdict"] != "unjudgeable"
    }
    return sorted(differences, key=differences.__getitem__)[:_WEAKEST_LETTER_COUNT]


def compute_finetuning_metrics(tokens: pd.DataFrame, floors: FloorEstimator) -> dict[str, Estimate]:
    """Compute each state's accuracy, the floor, the paired `change` by training, and its `gain`.

    `gain` is the share of the distance to the floor that training closed. It is undefined if that distance is less
    than `MIN_GAP`, and its interval treats the floor as exact.
    """
    if tokens.empty:
        return dict.fromkeys([*STATES, "floor", "change", "gain"], UNDEFINED)
    accuracies = compute_word_accuracies(tokens, "state").reindex(columns=list(STATES))
    changes = accuracies["trained"] - accuracies["released"]
    floor = floors.estimate_for_tokens(tokens)
    distances = floor.value - accuracies["released"]
    return {
        **{state: estimate_accuracy(tokens[tokens["state"] == state]) for state in STATES},
        "floor": floor,
        "change": estimate_paired_difference(changes),
        "gain": estimate_paired_ratio(changes, distances) if distances.mean() >= MIN_GAP else UNDEFINED,
    }


def summarize_finetuning(tokens: pd.DataFrame, floors: FloorEstimator) -> dict[str, Any]:
    """Return the summary's `reserve` (the target letters), `untouched` (the others) and `letters`, for one ruler."""
    reserve = tokens[tokens["split"] == "reserve"]

    def summarize_group(group_tokens: pd.DataFrame) -> dict[str, Any]:
        token_count = int((group_tokens["state"] == "kept").sum())
        return serialize_estimates({**compute_finetuning_metrics(group_tokens, floors), "tokens": token_count})

    return {
        "reserve": summarize_group(reserve[reserve["target"]]),
        "untouched": summarize_group(reserve[~reserve["target"]]),
        "letters": {letter: summarize_group(letter_tokens) for letter, letter_tokens in reserve.groupby("letter")},
    }
