"""Components: objects that a config node names by `_target_`, or that a Python caller passes in."""

import copy
import inspect
import sys
from collections.abc import Callable, Mapping
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import UNSAFE_DISABLE_EXECUTION_CHECKS, instantiate

from tailtune.arguments import validate_arguments
from tailtune.errors import UserError
from tailtune.source_hashing import hash_user_source

# A preset is trusted like a script that the user runs, so it may name any target.
TRUSTED_TARGETS: Any = UNSAFE_DISABLE_EXECUTION_CHECKS

type Component = Any  # a config node, a class, a `functools.partial`, or an instance


def bind_component(component: Component, config_key: str) -> partial[Any]:
    """Return the target of a node, class or partial, bound to its validated arguments."""
    if isinstance(component, Mapping):
        component = _bind_node(component, config_key)
    if not callable(component):
        raise UserError(f"{config_key} is a {type(component).__name__} instance. Pass a class or a functools.partial.")
    bound = partial(component)
    return partial(bound.func, *bound.args, **validate_arguments(bound.func, bound.keywords, config_key))


def build_component(component: Component, config_key: str, expected_type: Any = object) -> Any:
    """Instantiate a component, and check it against `expected_type`. An instance is returned unchanged."""
    if isinstance(component, Mapping | partial | type):
        component = call_component(bind_component(component, config_key), config_key)
    if not isinstance(component, expected_type):
        expected_name = f"{expected_type.__module__}.{expected_type.__name__}"
        raise UserError(f"{config_key} is a {type(component).__name__}, and must be a subclass of {expected_name}.")
    return component


def build_private_component(component: Component, config_key: str, expected_type: Any) -> Any:
    """Build a component that a run will modify. An instance is copied, so that several runs can use it."""
    built = build_component(component, config_key, expected_type)
    return copy.deepcopy(built) if built is component else built


def call_component(bound: partial[Any], config_key: str, *args: Any, **kwargs: Any) -> Any:
    """Call a bound component, and report a missing argument by its config key."""
    try:
        inspect.signature(bound.func).bind(*bound.args, *args, **{**bound.keywords, **kwargs})
    except TypeError as error:
        raise UserError(f"{config_key}: {_get_qualified_name(bound.func)} cannot be called: {error}.") from None
    return bound(*args, **kwargs)


def _bind_node(node: Mapping[str, Any], config_key: str) -> partial[Any]:
    """Import the `_target_` of a config node, and bind it to the node's other entries."""
    if "_target_" not in node:
        raise UserError(f"{config_key} has no _target_. Choose its preset, or set {config_key}._target_ to a class.")
    target = node["_target_"]
    if isinstance(target, str):
        try:
            target = instantiate({"_target_": target}, _partial_=True, _execution_whitelist_=TRUSTED_TARGETS).func
        except (InstantiationException, ImportError) as error:
            raise UserError(f"{config_key}._target_: cannot import {target}: {_find_root_cause(error)!r}") from None
    settings = {name: value for name, value in node.items() if name not in ("_target_", "_partial_", "_convert_")}
    arguments = {name: _build_nested(value, f"{config_key}.{name}") for name, value in settings.items()}
    positional_arguments = arguments.pop("_args_", ())
    return partial(target, *positional_arguments, **arguments)


def _build_nested(value: Any, config_key: str) -> Any:
    if isinstance(value, list):
        return [_build_nested(item, config_key) for item in value]
    if not isinstance(value, Mapping) or "_target_" not in value:
        return value
    return bind_component(value, config_key) if value.get("_partial_") else build_component(value, config_key)


def _find_root_cause(error: BaseException) -> BaseException:
    return _find_root_cause(error.__cause__) if error.__cause__ else error


def describe_component(component: Component, config_key: str) -> Any:
    """Describe a component in JSON values: its target, its arguments and, for user code, a source hash."""
    if component is None or isinstance(component, bool | int | float | str):
        return component
    if isinstance(component, Path | Enum):
        return str(component)
    if isinstance(component, list | tuple):
        return [describe_component(item, config_key) for item in component]
    if isinstance(component, Mapping) and "_target_" not in component:
        return {str(name): describe_component(value, f"{config_key}.{name}") for name, value in component.items()}
    if hasattr(component, "tolist"):
        return component.tolist()
    target, arguments = _split_component(component, config_key)
    description = {"_target_": _get_qualified_name(target), **describe_component(arguments, config_key)}
    if source_hash := hash_user_source(target):
        description["source_identity"] = source_hash
    return description


def _split_component(component: Component, config_key: str) -> tuple[Callable[..., Any], dict[str, Any]]:
    """Return a component's target and arguments."""
    if isinstance(component, Mapping):
        target = _bind_node({"_target_": component["_target_"]}, config_key).func
        arguments = {name: value for name, value in component.items() if name not in ("_target_", "_partial_")}
    elif isinstance(component, partial):
        target = component.func
        arguments = dict(component.keywords)
        if component.args:
            arguments["_args_"] = component.args
    elif isinstance(component, type) or inspect.isroutine(component):
        target = component
        arguments = {}
    else:
        return type(component), _get_constructor_arguments(component)
    if target.__module__.startswith("tailtune."):  # a changed default must change the run's identity
        parameters = inspect.signature(target).parameters.values()
        defaults = {
            parameter.name: parameter.default for parameter in parameters if parameter.default is not parameter.empty
        }
        arguments = defaults | arguments
    return target, arguments


def _get_constructor_arguments(instance: object) -> dict[str, Any]:
    """Return the attributes that hold an instance's constructor arguments.

    If a user's class stores an argument under a different name, return all scalar attributes as well.
    """
    attributes = getattr(instance, "__dict__", {})
    constructors = [vars(base)["__init__"] for base in type(instance).__mro__ if "__init__" in vars(base)]
    signatures = [inspect.signature(constructor) for constructor in constructors if inspect.isfunction(constructor)]
    names = [
        parameter.name
        for signature in signatures
        for parameter in list(signature.parameters.values())[1:]  # without `self`
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    arguments = {name: attributes[name] for name in names if name in attributes}
    if len(arguments) < len(set(names)) and hash_user_source(type(instance)):
        arguments |= {name: value for name, value in attributes.items() if isinstance(value, bool | int | float | str)}
    return arguments


def _get_qualified_name(target: Any) -> str:
    """Return the dotted name of a target, using the shortest subpackage that exports it."""
    parts = target.__module__.split(".")
    packages = (".".join(parts[:depth]) for depth in range(2, len(parts)))
    exporters = (name for name in packages if vars(sys.modules[name]).get(target.__name__) is target)
    return f"{next(exporters, target.__module__)}.{target.__qualname__}"
