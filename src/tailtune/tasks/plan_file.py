"""Parsing and validation of a YAML plan."""

import difflib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from tailtune.errors import UserError
from tailtune.presets import GROUPS_BY_COMMAND, list_config_keys
from tailtune.storage.files import read_text
from tailtune.trees import flatten_tree

_SECTIONS = ("config", "files")
# All keys of these groups are known. User presets may add keys to the other groups.
_CLOSED_GROUPS = ("probe", "intervention", "words", "recipe")


@dataclass(frozen=True)
class PlanFile:
    """The values that runs may use, by dotted config key, and the files that are frozen with the plan."""

    config: dict[str, Any] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)


class _UniqueKeyLoader(yaml.SafeLoader):
    """Rejects a repeated key, whose first value PyYAML would discard."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen_names = []
        for key_node, _ in node.value:
            if key_node.value in seen_names:
                problem = f"the key {key_node.value} is repeated"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key_node.start_mark)
            seen_names.append(key_node.value)
        return super().construct_mapping(node, deep)


def read_plan_file(path: Path) -> PlanFile:
    """Parse a plan. A file without a YAML suffix is free text, and sets no constraints."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        return PlanFile()
    try:
        tree = yaml.load(read_text(path), _UniqueKeyLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(tree, dict):
        raise UserError(f"{path} must be a YAML mapping, with the keys `config` and `files`.")
    config = tree.get("config") or {}
    files = tree.get("files") or []
    if not isinstance(config, dict) or not isinstance(files, list):
        raise UserError(f"{path}: `config` must map keys to values, and `files` must be a list.")
    flat_config = flatten_tree({str(name): value for name, value in config.items()})
    known_keys = {config_key for command in GROUPS_BY_COMMAND for config_key in list_config_keys(command)}
    for name in tree.keys() - _SECTIONS:
        _validate_prose_key(path, str(name), tree[name], known_keys)
    for config_key in flat_config:
        _validate_config_key(path, config_key, known_keys)
    return PlanFile(flat_config, [str(name) for name in files])


def _validate_prose_key(path: Path, name: str, value: Any, known_keys: set[str]) -> None:
    """Reject a top-level key that looks like a constraint, since no run would be checked against it."""
    if suggestions := difflib.get_close_matches(name.lower(), _SECTIONS, 1, cutoff=0.75):
        raise UserError(f"{path}: unknown key {name}. Did you mean {suggestions[0]}?")
    items = value if isinstance(value, list) else [value]
    if name.lower() in known_keys or any(isinstance(item, dict) for item in items):
        raise UserError(f"{path}: unknown key {name}. Move settings under `config`; other keys may contain only text.")


def _validate_config_key(path: Path, config_key: str, known_keys: set[str]) -> None:
    """Reject a key whose group is unknown, or whose first field is unknown in one of `_CLOSED_GROUPS`."""
    group, *fields = config_key.split(".")
    prefixes = {".".join(name.split(".")[:depth]) for name in known_keys for depth in (1, 2)}
    checked_prefix = f"{group}.{fields[0]}" if fields and group in _CLOSED_GROUPS else group
    if checked_prefix not in prefixes:
        suggestions = difflib.get_close_matches(config_key.lower(), known_keys, 1)
        advice = f"Did you mean {suggestions[0]}?" if suggestions else "`--cfg job` lists the settings."
        raise UserError(f"{path}: unknown key config.{config_key}. {advice}")
