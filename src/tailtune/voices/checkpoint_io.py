"""Reading and writing upstream projects' checkpoints. Pickles load with `weights_only`, so they cannot run code."""

import pickle
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from tailtune.errors import UserError
from tailtune.storage.files import write_atomically

# Piper's checkpoints contain pickled paths of the training machine. Pure paths can be constructed on any platform.
_SAFE_PATH_CLASSES: list[Any] = [
    (path_class, f"{module}.{prefix}{system}Path")
    for path_class, system in ((PurePosixPath, "Posix"), (PureWindowsPath, "Windows"))
    for module in ("pathlib", "pathlib._local")
    for prefix in ("", "Pure")
]


def list_checkpoints(directory: Path, *patterns: str) -> list[Path]:
    """Return the files that match a glob pattern, except hidden ones such as the `._*` metadata files of macOS."""
    paths = {path for pattern in patterns for path in directory.glob(pattern)}
    return sorted(path for path in paths if path.is_file() and not path.name.startswith("."))


def read_weights(path: Path) -> dict[str, Any]:
    """Load a safetensors file or a torch pickle on the CPU. Raise `UserError` if it is unreadable or unsafe."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals(_SAFE_PATH_CLASSES):
            return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError(f"{path} is corrupt, or contains objects that could run code when loaded.") from None
    except (EOFError, OSError, RuntimeError, SafetensorError) as error:
        raise UserError(f"Cannot read {path}: it is missing, truncated or corrupt ({error}).") from None


def count_layers(weights: Mapping[str, Any], prefix: str) -> int:
    """Count the distinct layer indices that follow `prefix`, such as `encoder.layers`, in the names of `weights`."""
    pattern = re.compile(re.escape(prefix) + r"\.(\d+)\.")
    return len({match[1] for name in weights if (match := pattern.match(name))})


def write_checkpoint(path: Path, checkpoint: dict[str, Any], source_table_shape: torch.Size, row_count: int) -> None:
    """Write a training checkpoint whose embedding table has grown to `row_count` rows.

    Tensors of `source_table_shape`, such as the optimizer's moments, are zero-padded to match. Paths become strings.
    """

    def convert_value(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: convert_value(item) for name, item in value.items()}
        if type(value) in (list, tuple):
            return type(value)(map(convert_value, value))
        if isinstance(value, torch.Tensor) and value.shape == source_table_shape:
            return torch.nn.functional.pad(value, (0, 0, 0, row_count - source_table_shape[0]))
        return str(value) if isinstance(value, PurePosixPath | PureWindowsPath) else value

    with write_atomically(path) as temporary_path:
        torch.save(convert_value(checkpoint), temporary_path)


@contextmanager
def wrap_format_errors(expected_format: str, path: Path) -> Iterator[None]:
    """Convert the exceptions that a malformed file causes to a `UserError` that names `path` and `expected_format`."""
    try:
        yield
    except (AttributeError, IndexError, KeyError, RuntimeError, TypeError, ValueError) as error:
        reason = f"{type(error).__name__}: {str(error)[:300]}"
        raise UserError(f"voice.source: {path} is corrupt, or is not {expected_format} ({reason}).") from None
