"""Plots of precomputed metrics. Inputs are proportions from 0 to 1, and axes show percentages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from math import ceil, nan

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.intervals import Estimate

_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#7f7f7f")  # Okabe and Ito
_LINE_STYLES = ("-", "--", "-.")


@dataclass(frozen=True)
class GapPanel:
    """One recipe's gaps, indexed by the arm's utterance count. `letter_gaps` has a column per letter."""

    arm_gaps: Mapping[int, Estimate]
    letter_gaps: pd.DataFrame
    untrained_gaps: pd.Series


def plot_curves(panels: Mapping[str, Mapping[str, pd.DataFrame]], floors: Mapping[str, float]) -> Figure:
    """Plot learning curves, with the human floor `floors[title]` in each panel.

    `panels[title][label]` is indexed by update, and has a `new` and optionally a `plain` accuracy column.
    """
    figure, axes = _create_panels(len(panels))
    for axis, (title, curves) in zip(axes, panels.items(), strict=True):
        for index, (label, accuracies) in enumerate(curves.items()):
            color = _COLORS[index % len(_COLORS)]
            line_style = _LINE_STYLES[index // len(_COLORS) % len(_LINE_STYLES)]
            axis.plot(accuracies["new"], line_style, color=color, marker="o", markersize=3, label=_escape_math(label))
            if "plain" in accuracies:
                plain_label = "plain letter" if index == 0 else None
                axis.plot(accuracies["plain"], ":", color=color, linewidth=1, label=plain_label)
        axis.axhline(floors[title], color="grey", linestyle="--", linewidth=1, label="human floor")
        axis.set(title=_escape_math(title), xlabel="update", ylim=(-0.03, 1.03))
    axes[0].set_ylabel("accuracy on selection words")
    _add_legend(figure, axes[0])
    return figure


def plot_letter_curves(tokens: pd.DataFrame, floor_estimator: FloorEstimator, label: str) -> Figure:
    """Plot the accuracy of scorable `tokens` by update, with a panel per letter."""
    panels = {}
    floors = {}
    for letter, letter_tokens in tokens.groupby("letter"):
        panels[letter] = {label: letter_tokens.groupby("update")["correct"].mean().to_frame("new")}
        floors[letter] = floor_estimator.estimate_for_tokens(letter_tokens).value
    return plot_curves(panels, floors)


def plot_gap_by_count(panels: Mapping[str, GapPanel]) -> Figure:
    """Plot the gap against the number of utterances with the new symbol. `panels` is keyed by recipe label."""
    figure, axes = _create_panels(len(panels), panel_inches=(3.6, 3.0))
    color = _COLORS[0]
    for axis, (recipe, panel) in zip(axes, panels.items(), strict=True):
        positions = np.arange(len(panel.arm_gaps))
        letter_lines = axis.plot(
            positions, panel.letter_gaps.to_numpy(), color=color, alpha=0.3, linewidth=0.7, marker=".", markersize=3
        )
        letter_lines[0].set_label("one letter")
        values, low, high = _unpack_estimates(panel.arm_gaps.values())
        axis.fill_between(positions, low, high, color=color, alpha=0.2, linewidth=0)
        axis.plot(positions, values, color=color, marker="o", label="arm mean, with 95% band")
        axis.plot(positions, panel.untrained_gaps.to_numpy(), "--", color="grey", label="untrained")
        axis.axhline(0, color="black", linewidth=0.5)
        axis.set_xticks(positions, map(str, panel.arm_gaps))
        axis.set(xlabel="utterances with the new symbol", ylim=(-0.35, 1.05))
        axis.set_title(_escape_math(recipe), fontsize="small")
    axes[0].set_ylabel("gap on reserve words")
    _add_legend(figure, axes[0])
    return figure


def plot_forest(estimates: Mapping[str, Estimate], axis_label: str) -> Figure:
    """Plot each estimate and its interval on a separate row, labeled by its key."""
    figure = Figure((7.5, 1.1 + 0.3 * len(estimates)), layout="constrained")
    axis = figure.subplots()
    values, low, high = _unpack_estimates(estimates.values())
    positions = np.arange(len(estimates))
    axis.hlines(positions, low, high, color=_COLORS[0])
    axis.plot(values, positions, "o", color=_COLORS[0])
    axis.axvline(0, color="black", linewidth=0.5)
    axis.set_yticks(positions, map(_escape_math, estimates), fontsize="small")
    axis.set(xlabel=axis_label, ylim=(len(positions) - 0.5, -0.5))
    axis.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axis.spines[["top", "right"]].set_visible(False)
    return figure


def plot_heat_map(proportions: pd.DataFrame, title: str) -> Figure:
    """Plot `proportions` as a grid with the value in each cell. NaN cells are blank."""
    row_count, column_count = proportions.shape
    figure = Figure((4.5 + 0.9 * column_count, 1.2 + 0.45 * row_count), layout="constrained")
    axis = figure.subplots()
    values = proportions.to_numpy(float)
    color_limit = max(0.2, proportions.max(axis=None))
    image = axis.imshow(values, cmap="Oranges", vmin=0, vmax=color_limit, aspect="auto")
    for (row, column), proportion in np.ndenumerate(values):
        if not np.isnan(proportion):
            text_color = "white" if proportion > color_limit / 2 else "black"
            axis.text(column, row, f"{proportion:.0%}", ha="center", va="center", color=text_color)
    axis.set_xticks(range(column_count), map(_escape_math, proportions.columns))
    axis.set_yticks(range(row_count), map(_escape_math, proportions.index), fontsize="small")
    axis.set_title(title, fontsize="medium")
    figure.colorbar(image, format=PercentFormatter(1, decimals=0))
    return figure


def plot_rarity(panels: Mapping[str, pd.DataFrame]) -> Figure:
    """Plot each letter's accuracy against its count in the training text.

    `panels[title]` is indexed by letter, and has the columns `correct`, `tokens` and `seen` (the training count).
    """
    figure, axes = _create_panels(len(panels), max_columns=2, panel_inches=(4.5, 3.0))
    for axis, (title, letter_counts) in zip(axes, panels.items(), strict=True):
        accuracies = letter_counts["correct"] / letter_counts["tokens"]
        training_counts = letter_counts["seen"]
        axis.plot(training_counts, accuracies, "o", color=_COLORS[0], markersize=4)
        for letter, training_count, accuracy in zip(letter_counts.index, training_counts, accuracies, strict=True):
            axis.annotate(_escape_math(letter), (training_count, accuracy), (3, 3), textcoords="offset points")
        axis.set(xscale="symlog", xlabel="times in the training text", ylim=(-0.03, 1.08))
        axis.set_title(_escape_math(title), fontsize="small")
    axes[0].set_ylabel("accuracy")
    return figure


def plot_error_rates(
    rows: Sequence[Mapping[str, Estimate]], tick_labels: Sequence[str], columns: Sequence[str], axis_label: str
) -> Figure:
    """Plot the estimates in `columns` side by side, with one group for each of `rows`."""
    figure, (axis,) = _create_panels(1)
    for index, column in enumerate(columns):
        values, low, high = _unpack_estimates(row[column] for row in rows)
        positions = np.arange(len(rows)) + 0.12 * (index - (len(columns) - 1) / 2)
        axis.vlines(positions, low, high, color=_COLORS[index])
        axis.plot(positions, values, "o", color=_COLORS[index], label=column)
    axis.set_xticks(range(len(rows)), tick_labels)
    axis.set(xlabel=axis_label, ylabel="error per judged word")
    axis.yaxis.set_major_formatter(PercentFormatter(1))
    _add_legend(figure, axis)
    return figure


def _create_panels(
    panel_count: int, max_columns: int = 4, panel_inches: tuple[float, float] = (3.0, 3.0)
) -> tuple[Figure, list[Axes]]:
    """Create a grid of axes that share a y axis in percent. `panel_inches` is the width and height of each."""
    column_count = min(panel_count, max_columns)
    row_count = ceil(panel_count / column_count)
    panel_width, panel_height = panel_inches
    figure = Figure((max(panel_width * column_count + 0.5, 6), panel_height * row_count + 0.5), layout="constrained")
    axes = list(figure.subplots(row_count, column_count, sharey=True, squeeze=False).ravel())
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for unused_axis in axes[panel_count:]:
        unused_axis.remove()
    return figure, axes[:panel_count]


def _escape_math(text: object) -> str:
    """Escape the dollar signs in user text, which matplotlib would parse as mathtext delimiters."""
    return str(text).replace("$", r"\$")


def _unpack_estimates(estimates: Iterable[Estimate]) -> np.ndarray:
    """Return values, lower and upper bounds with shape (3, estimates). Uninformative bounds are NaN, so not drawn."""
    rows = [astuple(estimate) if estimate.is_informative() else (estimate.value, nan, nan) for estimate in estimates]
    return np.array(rows).T


def _add_legend(figure: Figure, axis: Axes) -> None:
    handles, labels = axis.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False, fontsize="small")
