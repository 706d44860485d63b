"""Adapters between Lightning's loggers and a run."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import isnan
from pathlib import Path
from typing import Any, override

from lightning import Trainer
from lightning.pytorch.loggers import Logger, TensorBoardLogger

from tailtune.corpora.audio import ASR_SAMPLE_RATE, read_audio

logger = logging.getLogger(__name__)


class FaultTolerantLogger(Logger):
    """Wraps a logger so that its failure does not stop training, and so that its step is the update.

    Other attributes, such as `experiment`, are delegated to the wrapped logger.
    """

    def __init__(self, wrapped: Any) -> None:
        super().__init__()
        self.wrapped = wrapped
        self.trainer: Trainer | None = None
        self.has_failed = False

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "wrapped":  # unpickling looks attributes up before `wrapped` is set
            raise AttributeError(name)
        return getattr(self.wrapped, name)

    @property
    @override
    def name(self) -> str | None:
        return self.wrapped.name

    @property
    @override
    def version(self) -> int | str | None:
        return self.wrapped.version

    @property
    @override
    def log_dir(self) -> str | None:
        return getattr(self.wrapped, "log_dir", None)

    @override
    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        self._call_wrapped("log_hyperparams", params, *args, **kwargs)

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """Log the defined metrics. During `fit`, the step is the number of completed updates."""
        if self.trainer and not self.trainer.is_global_zero:  # spawned processes share one wandb run
            return
        if defined := {name: value for name, value in metrics.items() if name != "epoch" and not isnan(value)}:
            self._call_wrapped("log_metrics", defined, self.trainer.global_step if self.trainer else step)

    def log_clips(self, clips: Mapping[str, Path], update: int) -> None:
        """Log synthetic audio files by caption, if the wrapped logger can show them."""
        if hasattr(self.wrapped, "log_clips"):
            self._call_wrapped("log_clips", clips, update)
        elif isinstance(self.wrapped, TensorBoardLogger):
            with self._catch_failure():
                for caption, path in clips.items():
                    audio = read_audio(path, ASR_SAMPLE_RATE).clip(-1, 1)
                    self.wrapped.experiment.add_audio(f"audio/{caption}", audio, update, ASR_SAMPLE_RATE)

    @override
    def save(self) -> None:
        self._call_wrapped("save")

    @override
    def after_save_checkpoint(self, checkpoint_callback: Any) -> None:
        self._call_wrapped("after_save_checkpoint", checkpoint_callback)

    def finalize(self, status: str) -> None:
        """Flush, but leave the logger open: the run continues after `fit`, and ends with `close`."""
        if isinstance(self.wrapped, TensorBoardLogger):  # a spawned process would exit before its writer flushes
            self._call_wrapped("finalize", status)
        self.save()

    def close(self, failed: bool) -> None:
        """Finalize the wrapped logger with the run's status."""
        self._call_wrapped("finalize", "failed" if failed else "success")

    def discard_earlier_attempts(self, run_directory: Path) -> None:
        """Delete TensorBoard's event files in `run_directory`, since a resumed run logs its curves again."""
        if isinstance(self.wrapped, TensorBoardLogger):
            log_directory = Path(self.wrapped.log_dir).resolve()
            if log_directory.is_relative_to(run_directory.resolve()):
                for path in log_directory.glob("events.out.tfevents.*"):
                    path.unlink()

    def _call_wrapped(self, method_name: str, *args: Any, **kwargs: Any) -> None:
        if not self.has_failed and hasattr(self.wrapped, method_name):
            with self._catch_failure():
                getattr(self.wrapped, method_name)(*args, **kwargs)

    @contextmanager
    def _catch_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Show only the exception type, since a tracking service's messages can quote credentials.
            logger.info(
                f"{type(self.wrapped).__name__} failed ({type(error).__name__}). "
                "The run continues without it, and the run directory has all results."
            )
            self.has_failed = True
