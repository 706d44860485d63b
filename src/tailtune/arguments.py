"""Validation of settings against types and signatures, with errors that name the config key."""

import difflib
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from tailtune.errors import UserError


def validate_value(annotation: Any, value: Any, config_key: str) -> Any:
    """Convert `value` to the type `annotation`, or raise `UserError` for its first invalid field."""
    try:
        return TypeAdapter(annotation).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        field_names = [part for part in map(str, problem["loc"]) if part.isidentifier()]
        key_path = ".".join([config_key, *field_names] if config_key else field_names)
        if problem["type"] == "value_error":
            raise UserError(f"{key_path}: {problem['ctx']['error']}.") from None
        if problem["type"] == "extra_forbidden":
            raise UserError(f"There is no setting {key_path}.") from None
        raise UserError(f"{key_path} is {problem['input']!r}. {problem['msg']}.") from None


def validate_arguments(target: Callable[..., Any], settings: Mapping[str, Any], config_key: str) -> dict[str, Any]:
    """Convert `settings` to the parameter types of `target`. Instantiated objects pass through unchanged."""
    parameters = inspect.signature(target, annotation_format=Format.FORWARDREF).parameters
    variadic = next((parameter for parameter in parameters.values() if parameter.kind is parameter.VAR_KEYWORD), None)
    arguments = dict(settings)
    for name, value in settings.items():
        parameter = parameters.get(name, variadic)
        if parameter is None:
            suggestions = difflib.get_close_matches(name, parameters, 1)
            advice = f" Did you mean {config_key}.{suggestions[0]}?" if suggestions else ""
            raise UserError(f"There is no setting {config_key}.{name}.{advice}")
        if parameter.annotation is not parameter.empty and _is_config_value(value):
            with suppress(PydanticUserError, NameError):  # an annotation that pydantic cannot resolve
                arguments[name] = validate_value(parameter.annotation, value, f"{config_key}.{name}")
    return arguments


def _is_config_value(value: Any) -> bool:
    """Return whether `value` consists only of scalars, paths and containers of them."""
    if isinstance(value, dict | list | tuple):
        return all(map(_is_config_value, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, bool | int | float | str | Path)
