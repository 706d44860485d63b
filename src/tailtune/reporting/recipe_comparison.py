"""The comparison of recipes in the report on an E2 sweep."""

from collections.abc import Sequence
from math import inf
from typing import Any

import pandas as pd

from tailtune.analysis import recipes
from tailtune.analysis.gaps import TARGET_GAIN
from tailtune.reporting import figures
from tailtune.reporting.sections import FinishedRun, Section
from tailtune.reporting.tables import P_VALUE_COLUMNS, Table, format_percent

MAX_PLOTTED_SERIES = 12  # recipes or differences in one figure; the tables list all
_SAMPLE_SIZE_ADVICE = "add seeds (-m seed=0,1,2,3) and letters, or with too few words raise probe.{split}_words"
_WINNER_NOTE = (
    "The winner has a significantly higher gain on selection words than every other recipe after Holm's correction, "
    f"and lowers the plain letters' accuracy by at most {100 * recipes.MAX_DRIFT:.0f} points. "
    "Intervals are over runs and letters, and exclude the arm with 0 utterances."
)


def add_recipe_comparison(
    section: Section, runs: Sequence[FinishedRun], recipe_labels: Sequence[str], accuracies: pd.DataFrame
) -> None:
    """Add the winner, the recipe table and the pairwise differences to `section`.

    `accuracies` is the result of `compute_letter_accuracies` with `recipe` and `pair` columns. Its `run` column
    indexes `runs` and `recipe_labels`.
    """
    gains = recipes.compute_final_gains(accuracies)
    selection_gains = gains[gains["split"] == "selection"]
    reserve_gains = gains[gains["split"] == "reserve"]
    run_costs = _compute_run_costs(runs, recipe_labels, accuracies)
    recipe_rows = _compute_recipe_rows(selection_gains, reserve_gains, run_costs)
    reserve_differences = recipes.compute_pairwise_differences(reserve_gains)

    section.findings.append(_describe_winner(selection_gains, recipe_rows))
    section.notes.append(_WINNER_NOTE)
    section.tables += [
        _build_recipe_table(recipe_rows),
        _build_difference_table(reserve_differences, "reserve"),
        _build_difference_table(recipes.compute_pairwise_differences(selection_gains), "selection"),
    ]
    if not reserve_differences.empty:
        plotted_rows = reserve_differences.head(MAX_PLOTTED_SERIES).itertuples()
        estimates = {f"{row.first}\n− {row.second}": row.difference for row in plotted_rows}
        section.figures["differences"] = figures.plot_forest(estimates, "difference in gain on reserve words")


def _compute_run_costs(
    runs: Sequence[FinishedRun], recipe_labels: Sequence[str], accuracies: pd.DataFrame
) -> pd.DataFrame:
    """Return a row per run with its `recipe`, seconds by stage, and `updates` to `TARGET_GAIN` (inf if not reached)."""
    costs = pd.DataFrame([run.summary["seconds"] for run in runs])
    updates = _find_target_gain_updates(accuracies).reindex(costs.index).fillna(inf)
    return costs.assign(recipe=list(recipe_labels), updates=updates)


def _find_target_gain_updates(accuracies: pd.DataFrame) -> pd.Series:
    """Return by run the first update at which the pooled trained arms reach `TARGET_GAIN`, omitting other runs."""
    trained = accuracies[(accuracies["split"] == "selection") & (accuracies["arm"] > 0)]
    means = trained.groupby(["run", "update"])[["new", "new_before", "plain_before"]].mean()
    is_reached = means["new"] - means["new_before"] >= TARGET_GAIN * (means["plain_before"] - means["new_before"])
    return means[is_reached].reset_index().groupby("run")["update"].min()


def _compute_recipe_rows(
    selection_gains: pd.DataFrame, reserve_gains: pd.DataFrame, run_costs: pd.DataFrame
) -> list[dict[str, Any]]:
    """Return a row per recipe, in descending order of gain on selection words."""
    selection_means = recipes.estimate_means_by_recipe(selection_gains, "gain")
    reserve_means = recipes.estimate_means_by_recipe(reserve_gains, "gain")
    drift_means = recipes.estimate_means_by_recipe(reserve_gains, "drift")
    rows = []
    for recipe in sorted(selection_means, key=lambda recipe: -selection_means[recipe].value):
        costs = run_costs[run_costs["recipe"] == recipe]
        median_updates = costs["updates"].quantile(0.5, "higher")
        rows.append(
            {
                "recipe": recipe,
                "runs": len(costs),
                "selection_gain": selection_means[recipe],
                "reserve_gain": reserve_means[recipe],
                "plain_drift": drift_means[recipe],
                "updates_to_80%_gain": int(median_updates) if median_updates < inf else None,
                "training_seconds": costs["training"].mean(),
                "probing_seconds": costs["probing"].mean(),
            }
        )
    return rows


def _describe_winner(selection_gains: pd.DataFrame, recipe_rows: Sequence[dict[str, Any]]) -> str:
    winner, reason = recipes.select_best_recipe(selection_gains)
    if not winner:
        return f"No clear winner: {reason}."
    winner_row = next(row for row in recipe_rows if row["recipe"] == winner)
    return (
        f"Winner: {winner}. On reserve words its gain is {format_percent(winner_row['reserve_gain'], 'runs')} "
        f"and its plain drift {format_percent(winner_row['plain_drift'], 'runs')}."
    )


def _build_recipe_table(recipe_rows: Sequence[dict[str, Any]]) -> Table:
    return Table(
        "recipes",
        "Recipes, in percent with 95% intervals",
        recipe_rows,
        unscaled_columns=["training_seconds", "probing_seconds"],
        terminal_columns=["recipe", "runs", "reserve_gain", "plain_drift", "training_seconds"],
        sample_unit="runs",
        sample_size_advice=_SAMPLE_SIZE_ADVICE.format(split="reserve"),
    )


def _build_difference_table(differences: pd.DataFrame, split: str) -> Table:
    is_printed = split == "reserve" and len(differences) <= MAX_PLOTTED_SERIES
    return Table(
        f"differences_{split}",
        f"Paired differences in gain on {split} words, first minus second",
        differences.to_dict("records"),
        unscaled_columns=P_VALUE_COLUMNS,
        terminal_columns=["first", "second", "difference", "holm"] if is_printed else None,
        sample_unit="runs",
        sample_size_advice=_SAMPLE_SIZE_ADVICE.format(split=split),
    )
