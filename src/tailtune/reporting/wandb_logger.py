"""Log a run to wandb. A wandb failure never stops the run, and all logged data passes through `Anonymizer`."""

import logging
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from tailtune.reporting.privacy import Anonymizer, has_public_probe_words
from tailtune.reporting.wandb_policy import build_run_settings, get_group_name, get_run_name, resolve_mode
from tailtune.settings import Job, LoggerConfig

logger = logging.getLogger(__name__)

_FALLBACK_SUFFIX = "-offline"


class FaultTolerantWandbLogger:
    """One wandb run, with `update` as its step metric. A resumed job passes its previous `run_id`."""

    name = ""
    version = ""

    def __init__(
        self, settings: LoggerConfig, run_directory: Path, config: Mapping[str, Any], task: str, run_id: str
    ) -> None:
        self.mode: str = settings.mode
        self.run_directory = run_directory
        self.run_id = run_id
        self._config = config
        self._anonymizer = Anonymizer()
        self._run: Any = None
        self._last_logged_update = -1
        with self._catch_failure():
            self.mode = resolve_mode(settings.mode)
            if settings.mode == "online" and self.mode == "offline":
                logger.warning("wandb has no credentials (`wandb login`), so this run is logged offline.")
            if self.mode == "online":
                self._try_online_start(settings, task)
            if self.mode == "offline":
                self._start_run(settings, task)

    def _try_online_start(self, settings: LoggerConfig, task: str) -> None:
        """Start an online run, or set `mode` to offline if that fails."""
        try:
            self._start_run(settings, task)
        except Exception as error:
            logger.warning(f"wandb could not start online ({type(error).__name__}), so this run is logged offline.")
            self.mode = "offline"
            self.run_id += _FALLBACK_SUFFIX  # wandb's service keeps the id of the failed start reserved

    def _start_run(self, settings: LoggerConfig, task: str) -> None:
        import wandb

        # An offline run cannot be resumed. Its curves are logged again from the run directory, so delete it.
        base_id = self.run_id.removesuffix(_FALLBACK_SUFFIX)
        for offline_directory in self.run_directory.glob(f"wandb/offline-run-*-{base_id}*"):
            shutil.rmtree(offline_directory)
        self.run_directory.mkdir(parents=True, exist_ok=True)
        config = self._anonymizer.anonymize_config(self._config)
        job_type = self._anonymizer.anonymize_name(str(task))
        self._run = wandb.init(
            project=settings.project,
            entity=settings.entity,
            group=get_group_name(settings.group, self.run_directory, self._anonymizer),
            name=get_run_name(self.run_directory, f"{job_type}-{self.run_id}", self._anonymizer),
            job_type=job_type,
            id=self.run_id,
            dir=self.run_directory,
            config=config,
            mode=self.mode,  # type: ignore[arg-type]
            resume="allow" if self.mode == "online" else None,
            reinit="create_new",
            settings=build_run_settings(),
        )
        self._run.define_metric("*", step_metric="update")
        if self._run.resumed:
            self._last_logged_update = self._run.summary.get("update", -1)

    @contextmanager
    def _catch_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # Show only the exception type, since wandb's messages can quote the API key.
            logger.warning(
                f"wandb failed ({type(error).__name__}). The run continues, and saves all results in its directory."
            )
            self.mode = "failed"

    @property
    def is_active(self) -> bool:
        """Whether a run has started and no wandb call has failed."""
        return self.mode in ("online", "offline")

    @property
    def experiment(self) -> Any:
        """The `wandb.Run`, under the name that Lightning's loggers give it."""
        return self._run

    def log_metrics(self, metrics: Mapping[str, float], update: int) -> None:
        """Log `metrics` at `update`, unless the resumed online run already has that update."""
        if self.is_active and update > self._last_logged_update:
            with self._catch_failure():
                anonymized = {self._anonymizer.anonymize_metric_name(name): value for name, value in metrics.items()}
                self._run.log({"update": update, **anonymized})

    def log_clips(self, clips: Mapping[str, Path], update: int) -> None:
        """Log synthetic clips, keyed by captions of the form `text (details)`, unless their words are private."""
        if self.is_active and clips and update > self._last_logged_update:
            with self._catch_failure():
                import wandb

                texts = [caption.rsplit(" (", 1)[0] for caption in clips]
                if has_public_probe_words(texts, self._config.get("language", ""), self._config):
                    samples = [wandb.Audio(str(path), caption=caption) for caption, path in clips.items()]
                    self._run.log({"update": update, "audio": samples})

    def log_results(self, results: Mapping[str, Any], tables: Mapping[str, pd.DataFrame]) -> None:
        """Add `results` to the run's summary and log the report's `tables`, both anonymized."""
        if self.is_active:
            with self._catch_failure():
                import wandb

                self._run.summary.update(self._anonymizer.anonymize_summary(results))
                public_tables = self._anonymizer.anonymize_result_tables(tables)
                self._run.log({name: wandb.Table(dataframe=table) for name, table in public_tables.items()})

    def close(self, failed: bool) -> None:
        """Finish the run, waiting at most `FINISH_TIMEOUT_SECONDS` for uploads."""
        if self._run is not None:
            with self._catch_failure():
                self._run.finish(exit_code=int(failed))
        if self.mode == "offline":
            # Debug logs quote local paths, and an offline run's directory is often copied elsewhere to be synced.
            for log_directory in self.run_directory.glob("wandb/*run-*/logs"):
                shutil.rmtree(log_directory, ignore_errors=True)
            wandb_directory = shlex.quote(str(self.run_directory / "wandb"))
            logger.info(f"wandb ran offline. To upload: wandb sync {wandb_directory}/offline-run-*")


@contextmanager
def log_early_failure(job: Job, config: Mapping[str, Any]) -> Iterator[None]:
    """Log a failed wandb run for a sweep job that raises before it starts one, so that the group shows the failure."""
    try:
        yield
    except Exception:
        if all(entry.name == "wandb" for entry in job.run_dir.glob("[!.]*")):
            shutil.rmtree(job.run_dir / "wandb", ignore_errors=True)  # left by a previous early failure
            run_id = os.urandom(6).hex()
            FaultTolerantWandbLogger(job.logger, job.run_dir, config, config["task"], run_id).close(failed=True)
        raise
