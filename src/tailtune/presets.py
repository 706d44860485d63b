"""The shipped Hydra config files, read as plain YAML."""

import copy
from collections.abc import Iterator
from functools import cache, reduce
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from tailtune.trees import merge_trees

CONFIG_DIRECTORY = Path(str(files("tailtune.conf")))
_SHARED_GROUPS = ("voice", "corpus", "ruler", "probe", "logger", "launcher")
GROUPS_BY_COMMAND = {
    "train": ("experiment", "recipe", "optimizer", "scheduler", "callbacks", "intervention", "watch", *_SHARED_GROUPS),
    "evaluate": ("task", "recognisers", *_SHARED_GROUPS),
}


def read_preset(name: str) -> dict[str, Any]:
    """Return a preset such as `recipe/repair`, merged over the presets of its group that it extends."""
    return copy.deepcopy(_load_preset(name))


@cache
def _load_preset(name: str) -> dict[str, Any]:
    path = CONFIG_DIRECTORY / f"{name}.yaml"
    preset = yaml.safe_load(path.read_text(encoding="utf-8"))
    bases = [_load_preset(f"{path.parent.name}/{base}") for base in preset.pop("defaults", ()) if base != "_self_"]
    return reduce(merge_trees, [*bases, preset])


def list_config_keys(command: str) -> list[str]:
    """Return the groups and dotted keys that any shipped preset of `command` defines."""
    groups = GROUPS_BY_COMMAND[command]
    preset_paths = [path for group in (*groups, "trainer") for path in (CONFIG_DIRECTORY / group).glob("*.yaml")]
    config_keys = set(groups)
    for path in [CONFIG_DIRECTORY / "job.yaml", CONFIG_DIRECTORY / f"{command}.yaml", *preset_paths]:
        text = path.read_text(encoding="utf-8")
        is_global = path.parent == CONFIG_DIRECTORY or "@package _global_" in text
        prefix = "" if is_global else f"{path.parent.name}."
        config_keys.update(_iterate_keys(yaml.safe_load(text) or {}, prefix))
    return sorted(config_keys)


def _iterate_keys(tree: dict[str, Any], prefix: str) -> Iterator[str]:
    """Yield the dotted key of each leaf, skipping `defaults`, `hydra`, `launch` and `_target_`."""
    for name, value in tree.items():
        if name in ("defaults", "hydra", "launch", "_target_"):
            continue
        if isinstance(value, dict):
            yield from _iterate_keys(value, f"{prefix}{name}.")
        else:
            yield prefix + name
