"""The experiment loggers of one run."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from tailtune.reporting.privacy import Anonymizer
from tailtune.reporting.wandb_logger import FaultTolerantWandbLogger
from tailtune.settings import Job
from tailtune.trees import flatten_tree

if TYPE_CHECKING:
    from tailtune.training.loggers import FaultTolerantLogger

type Loggers = Any  # a Lightning logger, a list of them, False for none, or None for `job.logger` alone


class RunLoggers:
    """The wandb run that `job.logger` configures, and the caller's Lightning loggers.

    Unless `job.logger` is set explicitly, passing `loggers` disables wandb.
    """

    def __init__(self, job: Job, loggers: Loggers, config: Mapping[str, Any], task: str, wandb_id: str) -> None:
        run_directory = job.run_dir.expanduser()
        settings = job.logger
        if loggers is not None and "logger" not in job.model_fields_set:
            settings = settings.model_copy(update={"mode": "disabled"})
        self._wandb = FaultTolerantWandbLogger(settings, run_directory, config, task, wandb_id)
        requested_loggers = loggers if isinstance(loggers, Iterable) else [loggers]
        self._loggers = [_wrap_logger(logger) for logger in requested_loggers if logger and logger is not True]
        for logger in self._loggers:
            logger.discard_earlier_attempts(run_directory)
            logger.log_hyperparams(Anonymizer().anonymize_config(config))  # any logger may upload the config

    def get_lightning_loggers(self) -> list[FaultTolerantLogger]:
        """Return the loggers for Lightning's `Trainer`, including wandb if it is active."""
        loggers = list(self._loggers)
        if self._wandb.is_active:
            loggers.append(_wrap_logger(self._wandb))
        return loggers

    def log_results(self, results: Mapping[str, Any], tables: Mapping[str, pd.DataFrame], has_curves: bool) -> None:
        """Log `results` and `tables` to wandb.

        Other loggers accept only scalars. They get the numeric results at step 0, unless the run `has_curves`.
        """
        self._wandb.log_results(results, tables)
        if self._loggers and not has_curves:
            flat_results = flatten_tree(Anonymizer().anonymize_summary(results))
            metrics = {name: value for name, value in flat_results.items() if isinstance(value, int | float)}
            for logger in self._loggers:
                logger.log_metrics(metrics, 0)

    def close(self, failed: bool) -> None:
        """Flush and finalize every logger, with the run's exit status."""
        for logger in self._loggers:
            logger.close(failed)
        self._wandb.close(failed)


def _wrap_logger(logger: Any) -> FaultTolerantLogger:
    from tailtune.training.loggers import FaultTolerantLogger  # imports Lightning, which an evaluation does not need

    return FaultTolerantLogger(logger)
