"""The mode, name and group of a wandb run, and the limits on what wandb collects."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from tailtune.reporting.privacy import Anonymizer

if TYPE_CHECKING:
    import wandb

Mode = Literal["online", "offline", "disabled"]
INIT_TIMEOUT_SECONDS = 30
FINISH_TIMEOUT_SECONDS = 120


def resolve_mode(requested_mode: str) -> Mode:
    """Resolve `logger.mode`. With `auto`, wandb's settings decide: `WANDB_MODE`, `wandb offline`, `wandb disabled`.

    Without credentials the result is never online, because wandb would prompt for a key.
    """
    mode = _get_wandb_settings().mode if requested_mode == "auto" else requested_mode
    if mode == "disabled":
        return "disabled"
    return "online" if mode not in ("offline", "dryrun") and has_credentials() else "offline"


def has_credentials() -> bool:
    """Return whether wandb has well-formed credentials for its configured host. This makes no request."""
    from wandb.errors import AuthenticationError
    from wandb.sdk.lib.wbauth import authenticate_session

    # The public `wandb.login` rewrites the user's settings file, and returns False while another run is active.
    try:
        host = _get_wandb_settings().base_url
        return authenticate_session(host=host, source="tailtune", prompt=False, update_session=False) is not None
    except AuthenticationError:
        return False


def _get_wandb_settings() -> wandb.Settings:
    """Return wandb's global settings. Unlike `wandb.setup`, this starts no service process."""
    from wandb.sdk.wandb_setup import singleton

    return singleton().settings


def build_run_settings() -> wandb.Settings:
    """Return settings with timeouts, under which wandb records no command line, path, host name or git state."""
    import wandb

    return wandb.Settings(
        silent=True,
        symlink=False,
        init_timeout=INIT_TIMEOUT_SECONDS,
        finish_timeout=FINISH_TIMEOUT_SECONDS,
        finish_timeout_raises=True,
        console="off",
        host="",
        save_code=False,
        disable_code=True,
        disable_git=True,
        x_disable_meta=True,
        x_save_requirements=False,
    )


def get_run_name(run_directory: Path, fallback: str, anonymizer: Anonymizer) -> str:
    """Return the name of `run_directory`, or `fallback` if that name may contain part of a path or a person's name."""
    name = run_directory.resolve().name
    return name if anonymizer.is_public_label(name) else fallback


def get_group_name(group: str | None, run_directory: Path, anonymizer: Anonymizer) -> str | None:
    """Return `logger.group`. The default, `<sweep directory>-<digest>`, omits a private directory name."""
    sweep_name = run_directory.resolve().parent.name
    match = re.fullmatch(rf"{re.escape(sweep_name)}-([0-9a-f]{{6}})", group or "")
    if match and not anonymizer.is_public_label(sweep_name):
        return f"sweep-{match[1]}"
    return group
