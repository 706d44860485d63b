"""Configuring and running Lightning's Trainer."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from typing import Any

from lightning import Callback, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.plugins.io import CheckpointIO
from lightning.pytorch.utilities.exceptions import MisconfigurationException, SIGTERMException
from torch.multiprocessing import ProcessRaisedException

from tailtune.components import build_component
from tailtune.errors import Terminated, UserError
from tailtune.training.data import FinetuningDataModule
from tailtune.training.loggers import FaultTolerantLogger
from tailtune.training.modules import FinetuningModule

logger = logging.getLogger(__name__)

# Under manual optimization, Lightning rejects these, and the module applies them.
_OPTIMIZATION_FLAGS = ("accumulate_grad_batches", "gradient_clip_val", "gradient_clip_algorithm")
_PROFILE_NAME = "profile"


def fit_module(
    module: FinetuningModule,
    data: FinetuningDataModule,
    callbacks: Sequence[Callback],
    loggers: Sequence[FaultTolerantLogger],
    checkpoint_io: CheckpointIO,
    run_directory: Path,
    checkpoint_path: Path | None = None,
    start_update: int = 0,
) -> None:
    """Train until the last update or an early stop. To resume, pass the `checkpoint_path` of `start_update`."""
    with _hide_lightning_messages(), _translate_errors():
        trainer = _build_trainer(module, data, callbacks, checkpoint_io, run_directory)
        trainer.loggers = list(loggers)  # assigned here, since `fast_dev_run` would replace them
        _set_progress(trainer, start_update, data.updates_per_epoch)
        try:
            for run_logger in loggers:
                run_logger.trainer = trainer
            trainer.fit(module, datamodule=data, ckpt_path=checkpoint_path)
        finally:
            for run_logger in loggers:
                run_logger.trainer = None
    if trainer.is_global_zero:
        for path in run_directory.glob(f"fit-{_PROFILE_NAME}*.txt"):
            logger.info(path.read_text(encoding="utf-8"))


def _build_trainer(
    module: FinetuningModule,
    data: FinetuningDataModule,
    callbacks: Sequence[Callback],
    checkpoint_io: CheckpointIO,
    run_directory: Path,
) -> Trainer:
    settings = module.context.trainer_settings
    flags: dict[str, Any] = {"enable_progress_bar": False, "enable_model_summary": False, "log_every_n_steps": 1}
    for name, value in settings.lightning_flags.items():
        if module.automatic_optimization or name not in _OPTIMIZATION_FLAGS:
            is_node = isinstance(value, dict) and "_target_" in value
            flags[name] = build_component(value, f"trainer.{name}") if is_node else value
    if flags.get("fast_dev_run"):
        flags["fast_dev_run"] = data.update_count * data.batches_per_update
    # On one node, a job is one task that starts its own processes, even under Slurm.
    environments = [LightningEnvironment()] if flags.get("num_nodes", 1) == 1 else []
    # An objective need not reach every trainable weight in every step.
    strategy = f"{settings.strategy}_find_unused_parameters_true" if settings.process_count > 1 else "auto"
    try:
        trainer = Trainer(
            accelerator=module.context.compute.device.type,
            devices=settings.devices,
            strategy=strategy,
            plugins=[checkpoint_io, *environments],
            callbacks=list(callbacks),
            logger=False,
            default_root_dir=run_directory,
            max_epochs=ceil(data.update_count / data.updates_per_epoch),
            reload_dataloaders_every_n_epochs=1,
            num_sanity_val_steps=0,
            inference_mode=False,  # the critic differentiates through networks that a probe may have cached
            use_distributed_sampler=False,
            **flags,
        )
    except (TypeError, ValueError) as error:
        raise UserError(f"trainer: {error}") from None
    if flags.get("profiler") and not trainer.profiler.filename:  # type: ignore[attr-defined]
        trainer.profiler.dirpath = run_directory  # type: ignore[attr-defined]
        trainer.profiler.filename = _PROFILE_NAME  # type: ignore[attr-defined]
    return trainer


def _set_progress(trainer: Trainer, update: int, updates_per_epoch: int) -> None:
    """Set `global_step` and `current_epoch`, which are all the loop state that a resumed run needs."""
    epoch_loop = trainer.fit_loop.epoch_loop
    epoch_loop.automatic_optimization.optim_progress.optimizer.step.total.completed = update
    epoch_loop.manual_optimization.optim_step_progress.total.completed = update
    epoch_loop._batches_that_stepped = update  # `log_every_n_steps` counts these
    trainer.fit_loop.epoch_progress.increment_by(update // updates_per_epoch)


@contextmanager
def _translate_errors() -> Iterator[None]:
    """Restore the interrupts that Lightning turns into exits, and report its configuration errors as the user's."""
    try:
        yield
    except SIGTERMException:
        raise Terminated from None
    except SystemExit as error:
        raise (error.__context__ if isinstance(error.__context__, KeyboardInterrupt) else error) from None
    except MisconfigurationException as error:
        raise UserError(f"Lightning rejects this trainer or its callbacks: {error}") from None
    except ProcessRaisedException as error:
        _, separator, message = str(error).rpartition(f"{UserError.__module__}.{UserError.__name__}: ")
        raise (UserError(message.strip()) if separator else error) from None
    except RuntimeError as error:
        if str(error).startswith("Early stopping conditioned on metric"):
            raise UserError(str(error)) from None
        raise


@contextmanager
def _hide_lightning_messages() -> Iterator[None]:
    """Suppress Lightning's warnings about loaders, eval mode and hardware, none of which applies here."""
    loggers = [logging.getLogger(name) for name in ("lightning.pytorch", "lightning.fabric")]
    levels = [library_logger.level for library_logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        for library_logger in loggers:
            library_logger.setLevel(logging.WARNING)
        try:
            yield
        finally:
            for library_logger, level in zip(loggers, levels, strict=True):
                library_logger.setLevel(level)
