"""Conversion, flattening, comparison and merging of nested settings and results."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def convert_to_json(value: Any) -> Any:
    """Convert `value` recursively to JSON types. NaN and infinite floats become None."""
    if isinstance(value, Mapping):
        return {str(name): convert_to_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_to_json(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Path):
        return str(value)
    return value.item() if hasattr(value, "item") else value  # NumPy and torch scalars


def flatten_tree(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Map the dotted path of each leaf of `tree`, after `prefix`, to its value."""
    leaves: dict[str, Any] = {}
    for name, value in tree.items():
        if isinstance(value, Mapping):
            leaves |= flatten_tree(value, f"{prefix}{name}.")
        else:
            leaves[prefix + name] = value
    return leaves


def list_differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """Describe each leaf that differs, as in "seed was 0 and is 1". A missing leaf equals None."""
    old_leaves = flatten_tree(convert_to_json(old))
    new_leaves = flatten_tree(convert_to_json(new))
    return [
        f"{key_path} was {old_leaves.get(key_path)} and is {new_leaves.get(key_path)}"
        for key_path in old_leaves | new_leaves
        if old_leaves.get(key_path) != new_leaves.get(key_path)
    ]


def merge_trees(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested mappings as Hydra does. The keys of `base` keep their order."""
    merged = dict(base)
    for name, value in overrides.items():
        is_nested = isinstance(value, Mapping) and isinstance(base.get(name), Mapping)
        merged[name] = merge_trees(base[name], value) if is_nested else value
    return merged


def replace_path_prefix(value: Any, path: str, placeholder: str) -> Any:
    """Replace `path` by `placeholder` in every string of a JSON value that is that path or lies below it."""
    if isinstance(value, Mapping):
        return {name: replace_path_prefix(item, path, placeholder) for name, item in value.items()}
    if isinstance(value, list):
        return [replace_path_prefix(item, path, placeholder) for item in value]
    if isinstance(value, str) and path != "." and Path(value).is_relative_to(path):
        return Path(placeholder, Path(value).relative_to(path)).as_posix()
    return value
