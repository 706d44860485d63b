"""The token table, timings and curves of a training run."""

from collections.abc import Mapping
from typing import Any, override

import pandas as pd
from lightning.pytorch.loggers import Logger

from tailtune.storage.run_directory import RunDirectory


class TrainingHistory(Logger):
    """The token table, timings and curves. As a Lightning logger, it receives every logged metric.

    It is written before each checkpoint, so a resumed run drops only what came after that checkpoint.
    """

    def __init__(self, directory: RunDirectory) -> None:
        super().__init__()
        self.directory = directory
        self.curves: dict[int, dict[str, float]] = {}  # by update
        self.tokens = pd.DataFrame({"update": pd.Series(dtype=int)})
        self.seconds = {"training": 0.0, "probing": 0.0}
        self.is_restored = False

    @property
    @override
    def name(self) -> str:
        return ""

    @property
    @override
    def version(self) -> str:
        return ""

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """Do nothing: the run directory has `config.yaml`."""

    @override
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        self.curves.setdefault(step or 0, {}).update(metrics)

    def replace_tokens(self, tokens: pd.DataFrame, update: int) -> None:
        """Replace the token table's rows for `update` with `tokens`."""
        tables = [self.tokens[self.tokens["update"] < update], tokens, self.tokens[self.tokens["update"] > update]]
        self.tokens = pd.concat([table for table in tables if len(table)], ignore_index=True)

    def restore(self, update: int, seconds: Mapping[str, float]) -> None:
        """Read the run directory's tables, up to `update`."""
        tokens = self.directory.read_tokens()
        curves = self.directory.read_curves().loc[:update]
        self.tokens = tokens[tokens["update"] <= update]
        self.curves = {int(index): metrics.dropna().to_dict() for index, metrics in curves.iterrows()}
        self.seconds = dict(seconds)
        self.is_restored = True

    def write_tables(self) -> None:
        """Write the token table and the curves to the run directory."""
        curves = pd.DataFrame.from_dict(self.curves, orient="index")
        self.directory.write_tokens(self.tokens)
        self.directory.write_curves(curves.sort_index().sort_index(axis=1))
