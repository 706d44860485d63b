"""Metrics of E2: the accuracy gap between a letter's plain and new spellings, and the fraction that training closed."""

from dataclasses import replace
from math import nan
from typing import Any

import pandas as pd

from tailtune.analysis.cells import FloorEstimator, estimate_accuracy
from tailtune.analysis.intervals import UNDEFINED, estimate_paired_difference, estimate_paired_ratio
from tailtune.analysis.tokens import compute_word_accuracies

MIN_GAP = 0.10  # a ratio with a smaller gap as its denominator is undefined
TARGET_GAIN = 0.80


def compute_gap_metrics(
    plain_before: float, new_before: float, plain_after: float, new_after: float
) -> dict[str, float]:
    """Compute the gap, gap closed and gain from the accuracies of both spellings before and after training.

    `gap_closed` also rises when the plain letter's accuracy falls, and `gain` does not. Both are NaN if the initial gap
    is under `MIN_GAP`.
    """
    gap_before = plain_before - new_before
    gap_after = plain_after - new_after
    is_defined = gap_before >= MIN_GAP
    return {
        "accuracy": new_after,
        "plain_accuracy": plain_after,
        "gap": gap_after,
        "gap_closed": (gap_before - gap_after) / gap_before if is_defined else nan,
        "gain": (new_after - new_before) / gap_before if is_defined else nan,
    }


def compute_paired_accuracies(tokens: pd.DataFrame, update: int | None = None) -> pd.DataFrame:
    """Tabulate word accuracies at update 0 (`plain_before`, `new_before`) and at `update` (`plain`, `new`).

    `update` defaults to the last one.
    """
    if update is None:
        update = tokens["update"].max()
    accuracies = compute_word_accuracies(tokens, ["update", "spelling"])
    before = accuracies[0].add_suffix("_before")
    return before.join(accuracies[update])[["plain_before", "new_before", "plain", "new"]]


def find_target_gain_update(tokens: pd.DataFrame) -> int | None:
    """Return the first probed update at which the gain is at least `TARGET_GAIN`, or None if there is none."""
    mean_accuracies = compute_word_accuracies(tokens, ["update", "spelling"]).mean().unstack()
    before = mean_accuracies.loc[0]
    for update, after in mean_accuracies.iterrows():
        metrics = compute_gap_metrics(before["plain"], before["new"], after["plain"], after["new"])
        if metrics["gain"] >= TARGET_GAIN:
            return int(update)
    return None


def compute_arm_metrics(tokens: pd.DataFrame, floors: FloorEstimator) -> dict[int, dict[str, Any]]:
    """Compute the metrics of each arm, keyed by its utterance count, from one ruler's tokens of one run.

    All are on reserve (test) words, except `updates_to_gain_80`, which is on selection (validation) words.
    """
    return {int(arm): _summarize_arm(arm_tokens, floors) for arm, arm_tokens in tokens.groupby("arm")}


def _summarize_arm(tokens: pd.DataFrame, floors: FloorEstimator) -> dict[str, Any]:
    reserve = tokens[tokens["split"] == "reserve"]
    final_tokens = reserve[(reserve["update"] == reserve["update"].max()) & (reserve["spelling"] == "new")]
    accuracies = compute_paired_accuracies(reserve)
    gap_before = accuracies["plain_before"] - accuracies["new_before"]
    estimates = {
        "accuracy": estimate_accuracy(final_tokens),
        "floor": floors.estimate_for_tokens(final_tokens),
        "gap": estimate_paired_difference(accuracies["plain"] - accuracies["new"]),
        "plain_drift": estimate_paired_difference(accuracies["plain"] - accuracies["plain_before"]),
        "gain": estimate_paired_ratio(accuracies["new"] - accuracies["new_before"], gap_before),
        "gap_closed": estimate_paired_ratio(gap_before - accuracies["plain"] + accuracies["new"], gap_before),
    }
    # Point estimates are computed from means over words, so that they match the training curves.
    point_metrics = compute_gap_metrics(*accuracies.mean())
    for name in estimates.keys() & point_metrics.keys():
        value = point_metrics[name]
        estimates[name] = replace(estimates[name], value=value) if pd.notna(value) else UNDEFINED
    return {
        "letters": sorted(tokens["letter"].unique()),
        "words": len(accuracies),
        "accuracy_before": accuracies["new_before"].mean(),
        "plain_accuracy_before": accuracies["plain_before"].mean(),
        **point_metrics,
        **estimates,
        "updates_to_gain_80": find_target_gain_update(tokens[tokens["split"] == "selection"]),
    }
