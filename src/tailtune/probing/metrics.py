"""Metrics of the validation (selection) words, for the training curves."""

from collections.abc import Mapping

import pandas as pd
import torch
from torch import Tensor
from torchmetrics import Metric, MetricCollection

from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.gaps import compute_gap_metrics
from tailtune.analysis.tokens import filter_scorable_tokens
from tailtune.probing.trials import NEW, PLAIN


def _count_outcomes(before: pd.DataFrame, after: pd.DataFrame) -> Tensor:
    """Return [correct, total] token counts, [4, 2], of the plain and new spellings before, and then after."""
    groups = [
        filter_scorable_tokens(tokens[tokens["spelling"] == spelling])
        for tokens in (before, after)
        for spelling in (PLAIN, NEW)
    ]
    return torch.tensor([[group["correct"].sum(), len(group)] for group in groups], dtype=torch.float64)


def _compute_accuracies(counts: Tensor) -> list[float]:
    """Return the four accuracies of the result of `_count_outcomes`. A group without tokens gives NaN."""
    return (counts[:, 0] / counts[:, 1]).tolist()


def _filter_by_ruler(tokens: pd.DataFrame, ruler_name: str) -> pd.DataFrame:
    return tokens[tokens["ruler"] == ruler_name]


class SelectionMetric(Metric):
    """`accuracy`, `gain` or `plain_drift` under the first ruler, pooled over the tokens of the trained letters.

    In E2 those are the arms with any utterances. E4 has one spelling, so there the human floor is the reference:
    gain = (accuracy − accuracy before) / (floor − accuracy before).
    """

    counts: Tensor
    higher_is_better = True
    full_state_update = False

    def __init__(self, quantity: str) -> None:
        super().__init__(sync_on_compute=False)  # the token tables are already gathered from all processes
        self.quantity = quantity
        self.add_state("counts", torch.zeros(4, 2, dtype=torch.float64), dist_reduce_fx="sum")

    def update(self, before: pd.DataFrame, after: pd.DataFrame, floors: Mapping[str, FloorEstimator]) -> None:
        """Add the selection tokens of update 0 and of the current update."""
        ruler_name, floor = next(iter(floors.items()))
        before = _filter_by_ruler(before, ruler_name)
        after = _filter_by_ruler(after, ruler_name)
        if "arm" in after:
            counts = _count_outcomes(before[before["arm"] > 0], after[after["arm"] > 0])
        else:
            counts = _count_outcomes(before.assign(spelling=NEW), after.assign(spelling=NEW))
            floor_accuracy = floor.estimate_for_tokens(after).value
            # The floor replaces the plain spelling, in rows 0 and 2.
            counts[::2] = torch.tensor([floor_accuracy, 1.0], dtype=torch.float64) * len(after)
        self.counts += counts.to(self.device)

    def compute(self) -> Tensor:
        """Return `quantity` as a scalar proportion."""
        plain_before, new_before, plain_after, new_after = _compute_accuracies(self.counts)
        metrics = compute_gap_metrics(plain_before, new_before, plain_after, new_after)
        metrics["plain_drift"] = plain_after - plain_before
        return self.counts.new_tensor(metrics[self.quantity])


def create_selection_metrics(has_arms: bool) -> MetricCollection:
    """Return `selection/accuracy` and `selection/gain`, and with E2's two spellings `selection/plain_drift`."""
    quantities = ["accuracy", "gain"]
    if has_arms:
        quantities.append("plain_drift")
    return MetricCollection({f"selection/{name}": SelectionMetric(name) for name in quantities}, compute_groups=False)


def compute_group_metrics(
    before: pd.DataFrame, after: pd.DataFrame, floors: Mapping[str, FloorEstimator]
) -> dict[str, float]:
    """Return metrics by arm and by letter, named like `arm_160/gain`. Rulers after the first prefix their name."""
    metrics: dict[str, float] = {}
    for ruler_index, (ruler_name, floor) in enumerate(floors.items()):
        ruler_before = filter_scorable_tokens(_filter_by_ruler(before, ruler_name))
        ruler_after = filter_scorable_tokens(_filter_by_ruler(after, ruler_name))
        ruler_prefix = f"{ruler_name}/" if ruler_index > 0 else ""
        for column in after.columns.intersection(["arm", "letter"]):
            for group, group_after in ruler_after.groupby(column):
                group_before = ruler_before[ruler_before[column] == group]
                group_metrics = _compute_metrics_for_group(group_before, group_after, floor)
                prefix = f"{ruler_prefix}{column}_{group}/"
                metrics |= {prefix + name: value for name, value in group_metrics.items() if pd.notna(value)}
    return metrics


def _compute_metrics_for_group(before: pd.DataFrame, after: pd.DataFrame, floor: FloorEstimator) -> dict[str, float]:
    plain_before, new_before, plain_after, new_after = _compute_accuracies(_count_outcomes(before, after))
    if (after["spelling"] == NEW).any():
        metrics = compute_gap_metrics(plain_before, new_before, plain_after, new_after)
    else:
        metrics = {"accuracy": plain_after}
    metrics["floor_distance"] = metrics["accuracy"] - floor.estimate_for_tokens(after).value
    return metrics


def compute_selection_metrics(tokens: pd.DataFrame, floors: Mapping[str, FloorEstimator]) -> dict[str, float]:
    """Return the pooled metrics of the last probe in a run's token table, without the prefix `selection/`."""
    if "state" in tokens:
        tokens = tokens[tokens["state"] == "training"]
    if tokens.empty:
        return {}
    tokens = tokens[tokens["split"] == "selection"]
    metrics = create_selection_metrics(has_arms="arm" in tokens)
    before = tokens[tokens["update"] == 0]
    after = tokens[tokens["update"] == tokens["update"].max()]
    metrics.update(before, after, floors)
    return {name.removeprefix("selection/"): float(value) for name, value in metrics.compute().items()}
