"""Resolving `recipe.scope` to modules of a voice's network."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from torch import nn

from tailtune.errors import UserError
from tailtune.voices.trainable import TrainableVoice


def select_modules(voice: TrainableVoice, scope: str | Sequence[str]) -> dict[str, nn.Module]:
    """Return the modules of a named scope, or those whose dotted names match one of its shell-style patterns."""
    modules = dict(voice.network.named_modules())
    if scope == "rows":
        return {}
    if isinstance(scope, str):
        scope_modules = voice.get_scope_modules(scope)
        return {name: module for name, module in modules.items() if module in scope_modules}
    selected: dict[str, nn.Module] = {}
    for pattern in scope:
        matches = {name: module for name, module in modules.items() if name and fnmatchcase(name, pattern)}
        if not matches:
            raise UserError(
                f"recipe.scope: no module of {voice.name} matches {pattern!r}. "
                f"Its modules include {', '.join(_list_similar_names(list(modules), pattern))}."
            )
        selected |= matches
    return selected


def _list_similar_names(names: Sequence[str], pattern: str) -> list[str]:
    """Return the children of the deepest module that `pattern` starts with."""
    parent = max((name for name in names if not name or pattern.startswith(f"{name}.")), key=len)
    return [name for name in names if name and name.rpartition(".")[0] == parent] or [parent]
