"""Progress and timing of the training updates."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, override

from lightning import Callback, Trainer

from tailtune.progress import log_to_file, show_progress
from tailtune.training.history import TrainingHistory


@dataclass(eq=False)
class ProgressCallback(Callback):
    """Reports the update, loss and remaining time, and adds each batch's time to the history."""

    history: TrainingHistory
    update_count: int
    _contexts: ExitStack = field(default_factory=ExitStack)

    @override
    def setup(self, trainer: Trainer, module: Any, stage: str) -> None:
        if trainer.is_global_zero:  # under `ddp_spawn`, a new process without the log file handler
            self._contexts.enter_context(log_to_file(self.history.directory.log_path))

    @override
    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        def describe_first_loss() -> str:
            return ", ".join(f"{name} {value:.4g}" for name, value in list(module.latest_losses.items())[:1])

        total = self.update_count if trainer.is_global_zero else 0
        self._reported_update = trainer.global_step
        self._advance = self._contexts.enter_context(
            show_progress("Training", total, trainer.global_step, describe_first_loss)
        )

    @override
    def on_train_batch_start(self, *_: Any) -> None:
        self._batch_start_time = time.perf_counter()

    @override
    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        self.history.seconds["training"] += time.perf_counter() - self._batch_start_time
        self._advance(trainer.global_step - self._reported_update)
        self._reported_update = trainer.global_step

    @override
    def teardown(self, *_: Any, **__: Any) -> None:
        self._contexts.close()

    @override
    def on_exception(self, *_: Any) -> None:
        self._contexts.close()
