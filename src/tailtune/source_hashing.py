"""Hashes of user code, which are part of a run's identity."""

import ast
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tailtune.storage.hashing import compute_hash

# Not hashed: the summary records their versions, and an upgrade must not prevent a run from resuming.
_FRAMEWORK_PACKAGES = {"tailtune", "torch", "lightning", "torchmetrics", "transformers", *sys.stdlib_module_names}
_LIBRARY_DIRECTORY_NAMES = {Path(sysconfig.get_path("purelib")).name, "dist-packages"}


def hash_user_source(target: Any) -> str | None:
    """Hash the code of a class or function, or return None if all of it belongs to the frameworks.

    This covers the files of the target and its base classes, and the user's modules that those import.
    """
    sources: dict[str, Any] = {}
    for definition in getattr(target, "__mro__", [target]):
        _collect_definition(definition, sources)
    return compute_hash(sources)[:16] if sources else None


def _collect_definition(definition: Any, sources: dict[str, Any]) -> None:
    module_name = definition.__module__ or "builtins"
    if module_name == "__main__" or "<locals>" in definition.__qualname__:
        _collect_bytecode(definition, sources)
    elif module_name.partition(".")[0] not in _FRAMEWORK_PACKAGES:
        _collect_module(sys.modules[module_name], sources)


def _collect_module(module: ModuleType, sources: dict[str, Any]) -> None:
    """Add the normalized source of `module` to `sources`, and recurse into the user modules that it imports."""
    path = Path(getattr(module, "__file__", None) or "")
    if module.__name__ in sources or path.suffix != ".py":
        return
    tree = ast.parse(path.read_bytes())
    sources[module.__name__] = ast.unparse(tree)  # independent of comments and line endings
    for name in _iterate_imports(tree, module.__package__):
        imported = sys.modules.get(name)
        if imported and _is_user_module(imported, module.__name__):
            _collect_module(imported, sources)


def _iterate_imports(tree: ast.AST, package: str | None) -> Iterator[str]:
    """Yield the absolute name of each module that `tree` may import."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def _is_user_module(module: ModuleType, importer_name: str) -> bool:
    """Return whether `module` is in its importer's package, or is not installed at all."""
    package = module.__name__.partition(".")[0]
    is_installed = not _LIBRARY_DIRECTORY_NAMES.isdisjoint(Path(getattr(module, "__file__", None) or "").parts)
    importer_package = importer_name.partition(".")[0]
    return package not in _FRAMEWORK_PACKAGES and (package == importer_package or not is_installed)


def _collect_bytecode(definition: Any, sources: dict[str, Any]) -> None:
    """Add the bytecode and constants of a definition in a script, notebook or function to `sources`.

    Its file cannot be hashed instead, because that file is absent or also contains unrelated code.
    """
    if definition.__qualname__ in sources:
        return
    parts: list[Any] = []
    sources[definition.__qualname__] = parts  # registered first, to end recursion on cyclic references
    if isinstance(definition, FunctionType):
        parts.append(_describe_code(definition.__code__))
        variables = inspect.getclosurevars(definition)
        values = {**variables.globals, **variables.nonlocals, "defaults": definition.__defaults__}
    else:
        values = {name: value for name, value in vars(definition).items() if name != "__firstlineno__"}
    for name, value in sorted(values.items()):
        value = getattr(value, "fget", None) or getattr(value, "__func__", value)  # unwrap descriptors
        if isinstance(value, FunctionType | type):
            _collect_definition(value, sources)
        elif isinstance(value, ModuleType) and _is_user_module(value, ""):
            _collect_module(value, sources)
        elif isinstance(value, bool | int | float | str | tuple) and " at 0x" not in repr(value):
            parts.append([name, repr(value)])


def _describe_code(code: CodeType) -> list[Any]:
    """Return the bytecode, names and constants of `code`, without line numbers."""
    constants: list[Any] = []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            constants.append(_describe_code(constant))
        elif isinstance(constant, frozenset):  # its iteration order differs between processes
            constants.extend(sorted(map(repr, constant)))
        else:
            constants.append(repr(constant))
    return [code.co_code.hex(), code.co_names, constants]
