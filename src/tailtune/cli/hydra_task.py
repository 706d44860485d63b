"""The function that Hydra calls for each job, in this process or in a launcher's."""

import hashlib
import logging
import sys
import traceback
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue

from tailtune.cli.advice import format_finetuning_command
from tailtune.cli.jobs import Config, build_job, run_job
from tailtune.cli.overrides import build_directory_name, get_override_key
from tailtune.errors import JobFailedError, UserError, describe_error

logger = logging.getLogger(__name__)


def extend_import_path(directories: Iterable[str]) -> None:
    """Make `directories` importable for a `_target_`. Append them, so that they shadow no installed package."""
    sys.path.extend(directory for directory in directories if directory not in sys.path)


class HydraTask:
    """Hydra's task function. A launcher may pickle it and call it in another process."""

    def __init__(self, command: str, original_argv: list[str], import_directories: Sequence[str]) -> None:
        self.__name__ = command
        self.original_argv = original_argv
        self.import_directories = [str(Path(directory).expanduser().resolve()) for directory in import_directories]
        # A single run's error is stored, because Hydra prints an extra line for an error that propagates.
        self.error: Exception | None = None

    def __call__(self, cfg: DictConfig) -> float | None:
        """Run one job, and return its `optimized_metric` for the sweeper."""
        sys.argv = self.original_argv  # `trainer.strategy=ddp` relaunches `sys.argv` in each process
        extend_import_path(self.import_directories)
        hydra_config = HydraConfig.get()
        overridden_keys = set(map(get_override_key, hydra_config.overrides.task))
        if hydra_config.mode != RunMode.MULTIRUN:
            try:
                config = _resolve_config(cfg)
                metric = run_job(build_job(config), config, overridden_keys)
            except (UserError, OSError) as error:
                self.error = error
                return None
            if command := format_finetuning_command(sys.argv[0], config, hydra_config.overrides.task):
                print(f"To train the voice's weakest letters, without recordings:\n{command}")
            return metric
        job_name = _build_job_name(cfg)
        logger.info(f"\nJob {hydra_config.job.num + 1}: {job_name}")
        try:
            return _run_sweep_job(cfg, job_name, overridden_keys)
        except Exception as error:
            cause = describe_error(error) if isinstance(error, UserError | OSError) else traceback.format_exc()
            failure = JobFailedError(f"Error in {job_name}: {cause}")
            logger.error(str(failure))
            raise failure from None


def _build_job_name(cfg: DictConfig) -> str:
    """Name a sweep's job after its values of the swept keys."""
    hydra_config = HydraConfig.get()
    swept_keys = {*cfg.launch.varies, *map(get_override_key, hydra_config.sweeper.get("params") or {})}
    swept_overrides = [override for override in hydra_config.overrides.task if get_override_key(override) in swept_keys]
    return build_directory_name(swept_overrides) or "job"


def _run_sweep_job(cfg: DictConfig, job_name: str, overridden_keys: set[str]) -> float | None:
    sweep_directory = Path(str(cfg.run_dir)).expanduser()
    if (sweep_directory / "summary.json").exists():
        raise UserError(f"run_dir={sweep_directory} contains a single run. Choose another run_dir for the sweep.")
    cfg.run_dir = str(sweep_directory / job_name)  # so that `${run_dir}` resolves to the job's directory
    config = _resolve_config(cfg)
    logger_config = config.get("logger") or {}
    if "group" in logger_config and logger_config["group"] is None:
        absolute_path = sweep_directory.resolve()
        logger_config["group"] = f"{absolute_path.name}-{hashlib.sha256(bytes(absolute_path)).hexdigest()[:6]}"
    job = build_job(config)
    if job.trainer.strategy == "ddp" and job.trainer.devices != 1:
        raise UserError("trainer.strategy=ddp would relaunch the entire sweep in each process. Use ddp_spawn.")
    from tailtune.reporting.wandb_logger import log_early_failure  # imports pandas

    return run_job(job, config, overridden_keys, log_early_failure(job, config))


def _resolve_config(cfg: DictConfig) -> Config:
    """Return the config as plain values, with the name of each group's preset under `presets`."""
    try:
        config: Any = OmegaConf.to_container(cfg, resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise UserError(f"Set {error.full_key}: it is required and has no default.") from None
    choices = HydraConfig.get().runtime.choices
    config["presets"] = {group: preset for group, preset in choices.items() if preset and "/" not in group}
    return {name: value for name, value in config.items() if name not in ("launch", "standard")}
