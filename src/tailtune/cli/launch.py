"""Running `train` and `evaluate` through Hydra, as one job or as a sweep."""

import difflib
import logging
import os
import re
import shutil
import sys
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra.errors import HydraException, MissingConfigException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from tailtune.cli.cluster import report_remote_failures
from tailtune.cli.hydra_task import HydraTask, extend_import_path
from tailtune.cli.overrides import (
    allow_new_key,
    build_default_directory,
    get_override_key,
    is_override,
    parse_override,
    quote_override,
)
from tailtune.cli.usage import format_usage
from tailtune.components import TRUSTED_TARGETS
from tailtune.errors import JobFailedError, UserError
from tailtune.presets import list_config_keys

logger = logging.getLogger(__name__)


class SweepDirectoryCallback(Callback):
    """Records a sweep's directory, so that its report can be written even if a job fails."""

    directories: ClassVar[list[Path]] = []

    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        """Record the `run_dir` of the sweep."""
        self.directories.append(Path(config.run_dir).expanduser())


def launch_command(command: str, arguments: Sequence[str]) -> None:
    """Run `tailtune train` or `tailtune evaluate` with its command-line `arguments`."""
    if {"-h", "--help"} & set(arguments):
        print(format_usage(command))
        return
    task = HydraTask(command, sys.argv, [os.curdir, *_find_config_directories(arguments)])
    extend_import_path(task.import_directories)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise errors instead of printing them and exiting
    SweepDirectoryCallback.directories.clear()
    has_failed_jobs = False
    try:
        sys.argv = [task.original_argv[0], *_build_hydra_arguments(command, arguments)]
        with report_remote_failures():
            hydra.main("pkg://tailtune.conf", command, execution_whitelist=TRUSTED_TARGETS)(task)()
    except JobFailedError:
        has_failed_jobs = True
    except BrokenExecutor:
        logger.error("A worker process of the sweep was killed (out of memory?), so its jobs did not finish.")
        has_failed_jobs = True
    except (HydraException, MissingConfigException, OmegaConfBaseException) as error:
        raise UserError(_explain_config_error(error, command)) from None
    except YAMLError as error:
        raise UserError(f"A preset is not valid YAML: {error}") from None
    except ValueError as error:
        if not str(error).startswith("Config group override"):
            raise
        raise UserError(
            "A config group takes the name of a preset, not a number or null. --help lists the presets."
        ) from None
    finally:
        sys.argv = task.original_argv
    if task.error:
        raise task.error
    for directory in SweepDirectoryCallback.directories:
        from tailtune.reporting.report import report_sweep  # imports pandas

        report_sweep(directory)
    if has_failed_jobs:
        raise UserError("Some jobs of the sweep failed; see the errors above. Repeat the command to rerun only those.")


def _find_config_directories(arguments: Sequence[str]) -> list[str]:
    """Return each DIR of `--config-dir DIR`, `--config-dir=DIR` and `-cd DIR`."""
    tokens = [token for argument in arguments for token in re.split(r"(?<=^--config-dir)=", argument)]
    return [value for flag, value in pairwise(tokens) if flag in ("--config-dir", "-cd")]


def _build_hydra_arguments(command: str, arguments: Sequence[str]) -> list[str]:
    """Validate the sweep options, quote the overrides, and add those that set `launch` and the sweep callback."""
    flags = [argument for argument in arguments if not is_override(argument)]
    overrides = [quote_override(argument) for argument in arguments if is_override(argument)]
    swept_keys = ",".join(
        f"'{get_override_key(override)}'" for override in overrides if parse_override(override).is_sweep_override()
    )
    is_sweep = bool({"-m", "--multirun", "hydra.mode=MULTIRUN"} & set(arguments))
    if is_sweep and "launcher=slurm" in overrides and not shutil.which("srun"):
        raise UserError("launcher=slurm needs Slurm, but there is no srun on PATH. Use launcher=joblib.")
    if swept_keys and not is_sweep:
        raise UserError(f"{swept_keys} has several values. Add -m to sweep over them, or put a list in [brackets].")
    return [
        *map(allow_new_key, overrides),
        f"launch.default_dir='{build_default_directory(command, overrides)}'",
        f"launch.varies=[{swept_keys}]",
        f"++hydra.callbacks.sweep_directory._target_={__name__}.{SweepDirectoryCallback.__name__}",
        *flags,
    ]


def _explain_config_error(error: Exception, command: str) -> str:
    """Rewrite Hydra's error as a short message, with the valid choices or the closest key."""
    if isinstance(error, MissingConfigException) and error.options:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        return f"There is no {group}={name}. Choose from: {', '.join(error.options)}."
    if key_match := re.match(r"Could not override '([^']+)'", str(error)):
        config_key = key_match[1]
        known_keys = list_config_keys(command)
        if config_key in known_keys:
            return f"{config_key} is not a setting of the selected presets. See --help and --cfg job."
        suggestions = difflib.get_close_matches(config_key, known_keys, 1)
        advice = f"Did you mean {suggestions[0]}?" if suggestions else "See --cfg job."
        return f"There is no setting {config_key}. {advice}"
    return " ".join(str(error).split("\n")[:3]).strip()
