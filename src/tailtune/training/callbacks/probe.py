"""Scoring the probe words during training."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import isnan
from typing import Any, override

import pandas as pd
import torch
from lightning import Callback, Trainer

from tailtune.analysis.cells import FloorEstimator
from tailtune.errors import UserError
from tailtune.probing.metrics import compute_group_metrics, create_selection_metrics
from tailtune.probing.scoring import Scorer
from tailtune.probing.trials import Trial, save_clips, score_trials
from tailtune.training.history import TrainingHistory
from tailtune.training.loggers import FaultTolerantLogger
from tailtune.voices.base import Voice

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class ProbeCallback(Callback):
    """Scores selection words before training and in each validation run, and logs their metrics.

    Reserve words are scored at the first and last update. They go into the token table only, and are never logged.
    """

    voice: Voice
    trials: Sequence[Trial]
    scorer: Scorer
    floors: Mapping[str, FloorEstimator]
    history: TrainingHistory
    update_count: int
    arms: Mapping[str, int]  # utterance counts by letter; empty outside E2
    audio_sample_count: int

    @override
    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        module.selection_metrics = create_selection_metrics(has_arms=bool(self.arms))

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        """Score the voice before training, unless the run resumes, and validate the monitored metrics."""
        metrics: dict[str, float] = {}
        if self.trials:
            if not self.history.is_restored:
                self._score_update(trainer, include_reserve=True)
            metrics = self._compute_metrics(module, update=0)
            metrics |= {name: float(value) for name, value in module.selection_metrics.compute().items()}
        self._validate_monitors(trainer, metrics)
        if metrics and not self.history.is_restored:
            for run_logger in trainer.loggers:  # `self.log` has no step before the first update
                run_logger.log_metrics(metrics, 0)
            self._report_probe(trainer, metrics)

    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        """Score the selection words and log their metrics. The last update also scores the reserve words."""
        if not self.trials:
            return
        self._score_update(trainer, include_reserve=trainer.global_step == self.update_count)
        metrics = self._compute_metrics(module, trainer.global_step)
        module.log_dict(
            {name: torch.tensor(value, dtype=torch.float64) for name, value in metrics.items()}, batch_size=1
        )
        module.log_dict(dict(module.selection_metrics.items()))
        self._report_probe(trainer, metrics)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        """Score all probe words if training stopped before `update_count`."""
        if trainer.global_step == 0:
            raise UserError("A callback or trainer flag stopped training before the first update.")
        if trainer.global_step < self.update_count:
            logger.info(f"Training stopped early, at update {trainer.global_step} of {self.update_count}.")
            if self.trials:
                self._score_update(trainer, include_reserve=True)

    def discard_foreign_tokens(self) -> None:
        """Drop the rows of a restored token table that the gate of an interrupted E4 run appended."""
        tokens = self.history.tokens
        if "state" in tokens:
            probed = {(trial.item.text, trial.item.span.letter) for trial in self.trials}
            tokens = tokens[[pair in probed for pair in zip(tokens["text"], tokens["letter"], strict=True)]]
            tokens = tokens.drop_duplicates(["update", "ruler", "text", "letter", "take"])
            self.history.tokens = tokens.drop(columns=["state", "target"])

    def rescore_update(self, update: int) -> None:
        """Score the voice with its current weights, and replace the tokens of `update`, the first or the last."""
        if self.trials:
            self._record_tokens(score_trials(self.voice, self.trials, self.scorer), update)
            self._save_reserve_clips()

    def _score_update(self, trainer: Trainer, include_reserve: bool) -> None:
        """Score one shard of the trials in each process, and gather the whole table in all of them."""
        start_time = time.perf_counter()
        trials = [trial for trial in self.trials if include_reserve or trial.item.split != "reserve"]
        start = len(trials) * trainer.global_rank // trainer.world_size
        stop = len(trials) * (trainer.global_rank + 1) // trainer.world_size
        rank_tokens = score_trials(self.voice, trials[start:stop], self.scorer)
        tables = [rank_tokens] * trainer.world_size
        if trainer.world_size > 1:
            torch.distributed.all_gather_object(tables, rank_tokens)
        self._record_tokens(pd.concat(tables, ignore_index=True), trainer.global_step)
        if include_reserve and trainer.is_global_zero:
            self._save_reserve_clips()
        self.history.seconds["probing"] += time.perf_counter() - start_time

    def _record_tokens(self, tokens: pd.DataFrame, update: int) -> None:
        tokens = tokens.assign(update=update)
        if self.arms:
            tokens = tokens.assign(arm=tokens["letter"].map(self.arms))
        self.history.replace_tokens(tokens, update)

    def _save_reserve_clips(self) -> None:
        trials = [trial for trial in self.trials if trial.item.split == "reserve" and trial.take == 0]
        save_clips(self.voice, trials, self.scorer, self.history.directory.audio_directory)

    def _compute_metrics(self, module: Any, update: int) -> dict[str, float]:
        """Update the module's pooled metrics with the selection tokens of `update`, and return those by group."""
        tokens = self.history.tokens[self.history.tokens["split"] == "selection"]
        before = tokens[tokens["update"] == 0]
        after = tokens[tokens["update"] == update]
        module.selection_metrics.reset()
        module.selection_metrics.update(before, after, self.floors)
        return compute_group_metrics(before, after, self.floors)

    def _validate_monitors(self, trainer: Trainer, metrics: Mapping[str, float]) -> None:
        """Fail before training if a callback or scheduler monitors a probe metric that is undefined in this run."""
        components: list[Any] = [*trainer.callbacks, *trainer.lr_scheduler_configs]  # type: ignore[attr-defined]
        for monitor in filter(None, (getattr(component, "monitor", None) for component in components)):
            if str(monitor).startswith("reserve"):
                raise UserError(f"monitor={monitor}: reserve words are never logged. Use selection/gain.")
            if str(monitor).startswith("selection/") and isnan(metrics.get(monitor, float("nan"))):
                defined = [name for name in metrics if name.startswith("selection/") and not isnan(metrics[name])]
                raise UserError(
                    f"monitor={monitor} is undefined in this run. A gain needs a gap of 10 points before training. "
                    f"Use {', '.join(defined)} or a logged loss."
                )

    def _report_probe(self, trainer: Trainer, metrics: Mapping[str, float]) -> None:
        if not trainer.is_global_zero:
            return
        group = "arm" if self.arms else "letter"
        accuracies = {
            name.removeprefix(f"{group}_").removesuffix("/accuracy"): value
            for name, value in metrics.items()
            if name.startswith(f"{group}_") and name.endswith("/accuracy")
        }
        formatted_accuracies = "  ".join(f"{name}: {value:4.0%}" for name, value in accuracies.items())
        logger.info(f"update {trainer.global_step:>5}  accuracy by {group}  {formatted_accuracies}")
        self._log_audio_samples(trainer)

    def _log_audio_samples(self, trainer: Trainer) -> None:
        """Log one clip for each of `audio_sample_count` letters, in the trained spelling, largest arm first."""
        trial_by_letter = {
            trial.item.span.letter: trial
            for trial in self.trials
            if trial.item.split == "selection" and trial.take == 0
        }
        letters = sorted(trial_by_letter, key=lambda letter: -self.arms.get(letter, 0))
        trials = [trial_by_letter[letter] for letter in letters[: self.audio_sample_count]]
        paths = save_clips(self.voice, trials, self.scorer, self.history.directory.audio_directory)
        captions = [f"{trial.item.text} ({trial.spelling} {trial.item.span.letter})" for trial in trials]
        for run_logger in trainer.loggers:
            if isinstance(run_logger, FaultTolerantLogger):
                run_logger.log_clips(dict(zip(captions, paths, strict=True)), trainer.global_step)
