"""Report sections for E2 runs: results by arm, learning curves and gaps."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from tailtune.analysis import recipes
from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.gaps import compute_arm_metrics, compute_paired_accuracies
from tailtune.analysis.intervals import Estimate, estimate_paired_difference
from tailtune.reporting import figures
from tailtune.reporting.recipe_comparison import MAX_PLOTTED_SERIES, add_recipe_comparison
from tailtune.reporting.run_labels import build_recipe_labels, describe_config_differences, omit_keys
from tailtune.reporting.sections import AudioSampleTable, FinishedRun, Section, describe_damage, group_runs
from tailtune.reporting.tables import Table, format_percent

_CLIP_LABELS = ("plain, before", "new, before", "new, after", "plain, after")


def build_e2_sections(runs: Sequence[FinishedRun]) -> Iterator[Section]:
    """Yield a section for each ruler and each group of runs that differ only in recipe, seed and rotation."""
    conditions = _collect_conditions(runs)
    groups = group_runs(runs, lambda run: json.dumps(conditions[run.name], sort_keys=True))
    group_labels = describe_config_differences([conditions[group[0].name] for group in groups])
    for group, group_label in zip(groups, group_labels, strict=True):
        for ruler in group[0].rulers:
            yield _build_section(group, ruler, group_label)


def _collect_conditions(runs: Sequence[FinishedRun]) -> dict[str, dict[str, Any]]:
    """Return the settings that runs must share to be pooled, by run name.

    A run whose setup has no `inputs` takes those of the first run that matches it otherwise.
    """
    conditions = {}
    for group in group_runs(runs, lambda run: json.dumps(_get_conditions(run), sort_keys=True)):
        default_inputs: Any = next((run.setup["inputs"] for run in group if "inputs" in run.setup), {})
        for run in group:
            conditions[run.name] = {**_get_conditions(run), "inputs": run.setup.get("inputs", default_inputs)}
    return conditions


def _get_conditions(run: FinishedRun) -> dict[str, Any]:
    shared_settings = omit_keys(run.setup, "seed", "rotation", "recipe", "rulers", "inputs")
    rulers = {"name": "+".join(run.rulers), "identity": [ruler["identity"] for ruler in run.setup["rulers"]]}
    return {**shared_settings, "ruler": rulers, "recipe": _get_budget(run.setup["recipe"])}


def _get_budget(recipe: Mapping[str, Any]) -> dict[str, int]:
    """Return the update count, and the utterances in one update with gradient accumulation."""
    batches_per_update = recipe.get("trainer", {}).get("accumulate_grad_batches", 1)
    return {"updates": recipe["updates"], "batch_size": recipe["batch_size"] * batches_per_update}


def _build_section(runs: Sequence[FinishedRun], ruler: str, group_label: str) -> Section:
    title = f"E2 on {runs[0].setup['voice']['name']}, scored by {ruler}"
    section = Section(f"{title}: {group_label}" if group_label else title, notes=_build_notes(runs[0].setup))
    recipe_labels = build_recipe_labels(runs)
    tokens = pd.concat([run.get_tokens(ruler).assign(run=index) for index, run in enumerate(runs)], ignore_index=True)
    accuracies = _compute_accuracies(tokens, runs, recipe_labels)
    final_gaps = _compute_final_gaps(accuracies)
    floor_estimator = runs[0].get_floor_estimator(ruler)

    plotted_recipes = list(dict.fromkeys(recipe_labels))[:MAX_PLOTTED_SERIES]
    section.figures["curves"] = _plot_learning_curves(accuracies, tokens, floor_estimator, plotted_recipes)
    section.figures["gaps"] = _plot_gaps(final_gaps, tokens, plotted_recipes)
    if len(runs) == 1:
        arm_metrics = compute_arm_metrics(tokens, floor_estimator)
        section.tables.append(_build_arm_table(arm_metrics))
        section.findings.append(_describe_largest_arm(arm_metrics))
    else:
        add_recipe_comparison(section, runs, recipe_labels, accuracies)
    section.findings += describe_damage(runs, ruler)
    section.tables.append(_build_letter_table(final_gaps))
    section.audio_tables = [_build_audio_table(run, ruler) for run in runs]
    return section


def _build_notes(setup: Mapping[str, Any]) -> list[str]:
    budget = _get_budget(setup["recipe"])
    corpus_name = setup["corpus"]["name"]
    notes = [
        f"{budget['updates']} updates of {budget['batch_size']} utterances from {corpus_name}. "
        "The gap is the plain letter's accuracy minus its new symbol's. Gain is the increase in the new symbol's "
        "accuracy, as a proportion of the gap before training. Plain drift is the change in the plain letter's "
        "accuracy. Gap closed also increases if the plain letter's accuracy decreases."
    ]
    if corpus_name == "self-spoken":
        notes.append(
            "The voice synthesized its training corpus, so the model starts converged. "
            "Use these results only to screen recipes."
        )
    return notes


def _compute_accuracies(
    tokens: pd.DataFrame, runs: Sequence[FinishedRun], recipe_labels: Sequence[str]
) -> pd.DataFrame:
    """Return accuracy by run, split, arm, letter and update, with each run's `recipe` and `pair` (seed/rotation)."""
    accuracies = recipes.compute_letter_accuracies(tokens)
    pair_labels = [f"{run.setup['seed']}/{run.setup['rotation']}" for run in runs]
    return accuracies.assign(
        recipe=accuracies["run"].map(dict(enumerate(recipe_labels))),
        pair=accuracies["run"].map(dict(enumerate(pair_labels))),
    )


def _compute_final_gaps(accuracies: pd.DataFrame) -> pd.DataFrame:
    """Return the accuracies on reserve words after training, with the columns `gap` and `gap_before`."""
    final = accuracies[(accuracies["split"] == "reserve") & (accuracies["update"] > 0)]
    return final.assign(gap=final["plain"] - final["new"], gap_before=final["plain_before"] - final["new_before"])


def _plot_learning_curves(
    accuracies: pd.DataFrame, tokens: pd.DataFrame, floor_estimator: FloorEstimator, recipe_labels: Sequence[str]
) -> Figure:
    """Plot accuracy on selection words by update, with a panel per arm."""
    selection_tokens = tokens[tokens["split"] == "selection"]
    panels = {}
    floors = {}
    for utterance_count, arm_accuracies in accuracies[accuracies["split"] == "selection"].groupby("arm"):
        title = f"{utterance_count} utterances"
        means = arm_accuracies.groupby(["recipe", "update"])[["new", "plain"]].mean()
        panels[title] = {recipe: means.loc[recipe] for recipe in recipe_labels}
        arm_tokens = selection_tokens[selection_tokens["arm"] == utterance_count]
        floors[title] = floor_estimator.estimate_for_tokens(arm_tokens).value
    return figures.plot_curves(panels, floors)


def _plot_gaps(final_gaps: pd.DataFrame, tokens: pd.DataFrame, recipe_labels: Sequence[str]) -> Figure:
    """Plot the gap on reserve words by utterance count, with a panel per recipe."""
    panels = {}
    for recipe in recipe_labels:
        gaps = final_gaps[final_gaps["recipe"] == recipe]
        panels[recipe] = figures.GapPanel(
            arm_gaps={count: _estimate_arm_gap(arm_gaps, tokens) for count, arm_gaps in gaps.groupby("arm")},
            letter_gaps=gaps.pivot_table("gap", "arm", "letter"),
            untrained_gaps=gaps.groupby("arm")["gap_before"].mean(),
        )
    return figures.plot_gap_by_count(panels)


def _estimate_arm_gap(arm_gaps: pd.DataFrame, tokens: pd.DataFrame) -> Estimate:
    """Estimate an arm's mean gap, with an interval over runs and letters, or over words for a single run."""
    if arm_gaps["pair"].nunique() > 1:
        return recipes.estimate_crossed_mean(arm_gaps.groupby(["pair", "letter"])["gap"].mean(), limit=1.0).estimate
    is_in_arm = tokens["run"].isin(arm_gaps["run"]) & tokens["arm"].isin(arm_gaps["arm"])
    word_accuracies = compute_paired_accuracies(tokens[is_in_arm & (tokens["split"] == "reserve")])
    return estimate_paired_difference(word_accuracies["plain"] - word_accuracies["new"])


def _describe_largest_arm(arm_metrics: Mapping[int, Mapping[str, Any]]) -> str:
    utterance_count = max(arm_metrics)
    metrics = arm_metrics[utterance_count]
    return (
        f"With {utterance_count} utterances: gain {format_percent(metrics['gain'])}, "
        f"plain drift {format_percent(metrics['plain_drift'])}."
    )


def _build_arm_table(arm_metrics: Mapping[int, Mapping[str, Any]]) -> Table:
    rows = [
        {
            "utterances": utterance_count,
            "letters": " ".join(metrics["letters"]),
            "gain": metrics["gain"],
            "plain_drift": metrics["plain_drift"],
            "before": metrics["accuracy_before"],
            "after": metrics["accuracy"],
            "plain_before": metrics["plain_accuracy_before"],
            "plain": metrics["plain_accuracy"],
            "floor": metrics["floor"].value,
            "gap_closed": metrics["gap_closed"],
            "updates_to_80%_gain": metrics["updates_to_gain_80"],
        }
        for utterance_count, metrics in arm_metrics.items()
    ]
    return Table(
        "arms",
        "New symbols on reserve words, in percent with 95% intervals",
        rows,
        terminal_columns=["utterances", "letters", "gain", "plain_drift", "before", "after", "floor"],
    )


def _build_letter_table(final_gaps: pd.DataFrame) -> Table:
    columns = ["recipe", "pair", "arm", "letter", "plain_before", "new_before", "plain", "new", "gap"]
    rows = final_gaps[columns].rename(columns={"pair": "seed/rotation"}).to_dict("records")
    return Table("letters", "Accuracy by letter on reserve words, in percent", rows, terminal_columns=None)


def _build_audio_table(run: FinishedRun, ruler: str) -> AudioSampleTable:
    tokens = run.get_tokens(ruler).query("split == 'reserve' and take == 0")
    labels = tokens["spelling"] + (tokens["update"] > 0).map({False: ", before", True: ", after"})
    return AudioSampleTable(run, ruler, tokens.assign(label=labels), _CLIP_LABELS)
