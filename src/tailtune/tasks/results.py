"""The result types of the task functions."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.intervals import Estimate
from tailtune.errors import UserError
from tailtune.reporting.ownership import PAGE_NAME
from tailtune.storage.run_directory import RunDirectory

if TYPE_CHECKING:
    from tailtune.voices.trainable import TrainableVoice


class RunResult(dict[str, Any]):
    """A run's `summary.json`, with typed access to its main results. A dry run has `status` and `setup` only."""

    def __init__(self, summary: Mapping[str, Any], run_dir: Path) -> None:
        super().__init__(summary)
        self.run_dir = run_dir

    @property
    def status(self) -> str:
        """`finished` or `dry run`."""
        return self["status"]

    @property
    def report_path(self) -> Path:
        """The path of the run's HTML report."""
        return self.run_dir / PAGE_NAME

    @property
    def tokens(self) -> pd.DataFrame:
        """The token table."""
        return RunDirectory(self.run_dir).read_tokens()


@dataclass(frozen=True)
class SelectionMetrics:
    """The last probe's metrics on selection words, pooled over the trained letters. An undefined one is NaN."""

    gain: float = nan
    accuracy: float = nan
    plain_drift: float = nan


@dataclass(frozen=True)
class ArmResult:
    """One arm of E2 on reserve words, with 95% intervals."""

    accuracy: Estimate
    floor: Estimate
    gain: Estimate
    gap_closed: Estimate
    plain_drift: Estimate


@dataclass(frozen=True)
class RepairResult:
    """A group of letters in E4 on reserve words, with 95% intervals."""

    released: Estimate
    start: Estimate
    trained: Estimate
    kept: Estimate
    recovery: Estimate


@dataclass(frozen=True)
class LetterChange:
    """The accuracy of a group of letters on reserve words before and after finetuning, with 95% intervals."""

    released: Estimate
    trained: Estimate
    kept: Estimate
    floor: Estimate
    change: Estimate  # trained minus released, paired by word
    gain: Estimate  # the share of the distance to the floor that `change` closes


@dataclass(frozen=True)
class WordErrorRates:
    """The word verifier's three estimates per judged word, with 95% intervals."""

    standard: Estimate
    masked: Estimate
    adjudicated: Estimate


class TrainingResult(RunResult):
    """The result of a run that trains."""

    @property
    def curves(self) -> pd.DataFrame:
        """Every logged metric, by update."""
        return RunDirectory(self.run_dir).read_curves()

    @property
    def updates(self) -> int:
        """The updates that were completed: fewer than `recipe.updates` if training stopped early."""
        return self.get("updates", self["setup"]["recipe"]["updates"])

    @property
    def selection(self) -> SelectionMetrics:
        """The last probe's metrics, recomputed from the token table."""
        from tailtune.probing.metrics import compute_selection_metrics  # imports torch

        directory = RunDirectory(self.run_dir)
        floors = {
            ruler["name"]: FloorEstimator(directory.read_floor(ruler["name"]).counts)
            for ruler in self["setup"]["rulers"]
        }
        return SelectionMetrics(**compute_selection_metrics(self.tokens, floors))

    def get_metric(self, name: str) -> float:
        """Return the last value of a logged metric, such as `selection/gain` or `loss`."""
        quantity = name.removeprefix("selection/")
        if quantity != name and hasattr(SelectionMetrics, quantity):
            return getattr(self.selection, quantity)
        curves = self.curves
        if name not in curves:
            raise UserError(f"optimized_metric={name} was not logged. {self.run_dir / 'curves.csv'} has the choices.")
        return float(curves[name].dropna().iloc[-1])

    def load_voice(self) -> TrainableVoice:
        """Load the voice that the run kept."""
        from tailtune.voices.load import load_run  # imports torch

        return load_run(self.run_dir)


class E2Result(TrainingResult):
    """The result of `train_e2`."""

    @property
    def arms(self) -> dict[int, ArmResult]:
        """The metrics of each arm, by its utterance count."""
        return {int(count): _read_estimates(ArmResult, metrics) for count, metrics in self["arms"].items()}


class E4Result(TrainingResult):
    """The result of `train_e4`."""

    @property
    def reserve(self) -> RepairResult:
        """The metrics pooled over the trained letters."""
        return _read_estimates(RepairResult, self["reserve"])

    @property
    def letters(self) -> dict[str, RepairResult]:
        """The metrics of each trained letter."""
        return {letter: _read_estimates(RepairResult, metrics) for letter, metrics in self["letters"].items()}

    @property
    def untouched(self) -> RepairResult:
        """The metrics pooled over the letters whose rows were not trained."""
        return _read_estimates(RepairResult, self["untouched"])


class FinetuningResult(TrainingResult):
    """The result of `finetune_voice`."""

    @property
    def is_kept(self) -> bool:
        """Whether the run's final voice is the trained one, and not the released one."""
        return self["gate"]["kept"] == "trained"

    @property
    def reserve(self) -> LetterChange:
        """The pooled result of the target letters."""
        return _read_estimates(LetterChange, self["reserve"])

    @property
    def untouched(self) -> LetterChange:
        """The pooled result of all other letters."""
        return _read_estimates(LetterChange, self["untouched"])

    @property
    def letters(self) -> dict[str, LetterChange]:
        """The result of each probed letter."""
        return {letter: _read_estimates(LetterChange, metrics) for letter, metrics in self["letters"].items()}


class AuditResult(RunResult):
    """The result of `audit_letters`."""

    @property
    def failing_letters(self) -> list[str]:
        """The letters whose verdict is `fails`, and those that have no embedding row."""
        return self["failing_letters"]

    @property
    def verdicts(self) -> dict[str, str]:
        """`fails`, `passes`, `undecided` or `unjudgeable`, by letter."""
        return {letter: metrics["verdict"] for letter, metrics in self["letters"].items()}


class OnsetResult(RunResult):
    """The result of `try_remedies`."""

    @property
    def remedies(self) -> dict[str, Estimate]:
        """Each remedy's gain in accuracy."""
        return {name: _build_estimate(**estimate) for name, estimate in self["remedies"].items()}


class FloorResult(RunResult):
    """The result of measuring a human baseline."""

    @property
    def phone_error_rate(self) -> float:
        """The first ruler's phone edit distance per expected phone, on the human recordings."""
        return self["phone_error_rate"]


class WordsResult(RunResult):
    """The result of the word verifier."""

    @property
    def error_rates(self) -> WordErrorRates:
        """The error rates over all words, where a word is correct if any candidate has it."""
        return _read_estimates(WordErrorRates, self["rules"]["any"])


def _read_estimates[T](result_type: type[T], metrics: Mapping[str, Any]) -> T:
    """Build the dataclass `result_type` from serialized estimates, one for each of its fields."""
    names = [field.name for field in fields(result_type)]  # type: ignore[arg-type]
    return result_type(*(_build_estimate(metrics[name], *metrics["intervals"].get(name) or ()) for name in names))


def _build_estimate(value: float | None, low: float | None = None, high: float | None = None) -> Estimate:
    """Build an estimate from JSON numbers, in which None stands for NaN."""
    return Estimate(*(nan if number is None else number for number in (value, low, high)))
