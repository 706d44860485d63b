"""Arrays with a JSON header, in safetensors: the container of checkpoints and ruler heads. Loading runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tailtune.storage.files import create_read_error, validate_format, write_atomically


def write_tensors(path: Path, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]) -> None:
    """Write `arrays` atomically, and `header` in the file's metadata."""
    contiguous_arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(save(contiguous_arrays, {"tailtune": json.dumps(header, ensure_ascii=False)}))


def read_tensors(path: Path, description: str, max_version: int) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Return the arrays and their header, of a format up to `max_version`. Errors name the file as `description`."""
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {}).get("tailtune", "{}"))
            validate_format(header, max_version, description, path)
            return {name: file.get_tensor(name) for name in file.keys()}, header  # noqa: SIM118 (not a dict)
    except (SafetensorError, OSError) as error:
        raise create_read_error(path, description, error) from None
