"""Nested training state as a JSON tree and a flat dictionary of arrays. Decoding runs no code."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tailtune.errors import UserError

_SEQUENCE_TYPES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}


def encode_state(state: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """Return the tree, and its arrays by their path in `state`. A node is a scalar or `{type: data}`."""
    arrays: dict[str, np.ndarray] = {}

    def store_array(array: np.ndarray, path: str) -> str:
        name = f"{path}#{len(arrays)}" if path in arrays else path
        arrays[name] = array
        return name

    def encode_node(value: Any, path: str) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, torch.Tensor):
            is_bfloat16 = value.dtype == torch.bfloat16  # which numpy lacks
            array = (value.float() if is_bfloat16 else value).detach().cpu().numpy()
            return {"bfloat16" if is_bfloat16 else "tensor": store_array(array, path)}
        if isinstance(value, np.ndarray):
            return {"array": store_array(value, path)}
        if isinstance(value, Path):
            return {"path": str(value)}
        if isinstance(value, Mapping):
            items = [
                [encode_node(name, path), encode_node(item, f"{path}/{name}".lstrip("/"))]
                for name, item in value.items()
            ]
            return {"counter" if isinstance(value, Counter) else "dict": items}
        for type_name, sequence_type in _SEQUENCE_TYPES.items():
            if isinstance(value, sequence_type):
                return {type_name: [encode_node(item, f"{path}/{index}") for index, item in enumerate(value)]}
        raise UserError(
            f"Cannot checkpoint {path}, which is a {type(value).__name__}. A checkpoint contains no pickles: "
            "return only tensors, arrays, numbers, strings and containers of those from `state_dict`."
        )

    return encode_node(state, ""), arrays


def decode_state(tree: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """Invert `encode_state`."""
    if not isinstance(tree, dict):
        return tree
    ((type_name, data),) = tree.items()
    match type_name:
        case "tensor":
            return torch.from_numpy(arrays[data])
        case "bfloat16":
            return torch.from_numpy(arrays[data]).bfloat16()
        case "array":
            return arrays[data]
        case "path":
            return Path(data)
        case "dict" | "counter":
            items = {decode_state(name, arrays): decode_state(item, arrays) for name, item in data}
            return Counter(items) if type_name == "counter" else items
    return _SEQUENCE_TYPES[type_name](decode_state(item, arrays) for item in data)
