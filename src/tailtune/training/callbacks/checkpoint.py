"""Periodic checkpoints of the module and the run's tables."""

from dataclasses import dataclass
from typing import Any, override

from lightning import Trainer
from lightning.pytorch.callbacks import Checkpoint

from tailtune.training.history import TrainingHistory


@dataclass(eq=False)
class CheckpointCallback(Checkpoint):
    """Saves after every `interval` updates and at the end.

    It saves just before the next update, when probes, schedulers and other callbacks have processed the last one.
    """

    history: TrainingHistory
    interval: int
    _saved_update: int = -1
    _is_finished: bool = False

    @override
    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if self.history.is_restored:
            self._saved_update = trainer.global_step

    @override
    def on_train_batch_start(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step % self.interval == 0 and trainer.global_step != self._saved_update:
            self._save_checkpoint(trainer)

    @override
    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._is_finished = True
        self._save_checkpoint(trainer)

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        """Add the timings, the voice's front end and whether training has finished, under the key `run`."""
        front_end = module.voice.front_end.record()
        checkpoint["run"] = {"seconds": self.history.seconds, "front_end": front_end, "is_finished": self._is_finished}

    def _save_checkpoint(self, trainer: Trainer) -> None:
        if trainer.is_global_zero:
            self.history.write_tables()
        trainer.save_checkpoint(self.history.directory.checkpoint_path, weights_only=False)
        self._saved_update = trainer.global_step
