"""Downloads from the Hugging Face hub. A cached file is used without a network request."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from tailtune.errors import UserError

logger = logging.getLogger(__name__)

_BLOCKED_DOWNLOADS: ContextVar[list[str] | None] = ContextVar("blocked_downloads", default=None)


class DownloadDisabledError(UserError):
    """A download was required under `disable_downloads`."""


@contextmanager
def disable_downloads(blocked_downloads: list[str] | None) -> Iterator[None]:
    """Make each download in the block raise `DownloadDisabledError`, and append its name to `blocked_downloads`.

    With None, downloads are enabled in the block.
    """
    token = _BLOCKED_DOWNLOADS.set(blocked_downloads)
    try:
        yield
    finally:
        _BLOCKED_DOWNLOADS.reset(token)


def require_download_enabled(model: str) -> None:
    """Record `model` and raise `DownloadDisabledError` if called under `disable_downloads`."""
    if (blocked_downloads := _BLOCKED_DOWNLOADS.get()) is not None:
        blocked_downloads.append(model)
        raise DownloadDisabledError(f"The dry run stops here, since it does not download {model}.")


def load_available_models(models: Mapping[str, object]) -> dict[str, DownloadDisabledError]:
    """Call `load` on each model that has the method. Return, by name, the errors of disabled downloads."""
    errors = {}
    for name, model in models.items():
        try:
            if hasattr(model, "load"):
                model.load()
        except DownloadDisabledError as error:
            errors[name] = error
    return errors


def download_file(
    repo_id: str, filename: str, config_key: str, repo_type: str = "model", revision: str | None = None
) -> Path:
    """Return the local path of a hub file, downloading it unless it is cached. An error names `config_key`."""
    # Imported here, since the import is slow and would delay the report of a config error.
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached_path = try_to_load_from_cache(repo_id, filename, repo_type=repo_type, revision=revision)
        if isinstance(cached_path, str):
            return Path(cached_path)
        require_download_enabled(repo_id)
        logger.info(f"Downloading {filename} from {repo_id}")
        return Path(hf_hub_download(repo_id, filename, repo_type=repo_type, revision=revision))
    except Exception as error:  # the hub client propagates the exceptions of its HTTP library
        raise create_download_error(f"{filename} from {repo_id}", config_key, error) from None


def fetch_model_file(source: str, config_key: str, *filenames: str) -> Path:
    """Return the local path of the first of `filenames` that exists in `source`, a directory or a hub repository."""
    model_directory = Path(source).expanduser()
    if model_directory.is_dir():
        for filename in filenames:
            if (model_directory / filename).is_file():
                return model_directory / filename
        raise UserError(f"{config_key}: {model_directory} has no {' or '.join(filenames)}.")
    for filename in filenames[:-1]:
        with suppress(UserError):
            return download_file(source, filename, config_key)
    return download_file(source, filenames[-1], config_key)


def create_download_error(description: str, config_key: str, error: Exception) -> UserError:
    """Convert `error` to a `UserError` with its first line. A `DownloadDisabledError` is returned unchanged."""
    if isinstance(error, DownloadDisabledError):
        return error
    message_lines = str(error).strip().splitlines()
    reason = message_lines[0] if message_lines else type(error).__name__
    return UserError(
        f"Cannot download {description}: {reason}\n"
        f"Check the name and the connection, or set {config_key} to a local path."
    )
