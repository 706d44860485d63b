"""Detection of voices and rulers that do not implement the batch protocols."""

from typing import is_protocol


def implements_method(instance: object, method_name: str, replaced_name: str) -> bool:
    """Return whether `instance` implements `method_name`, and does not override it under `replaced_name`.

    `hasattr` is not sufficient: a subclass or proxy that defines only `replaced_name` inherits `method_name`, which
    would silently bypass its code.
    """
    for owner in (instance, *type(instance).__mro__):
        namespace = getattr(owner, "__dict__", {})
        if method_name in namespace:
            return not (isinstance(owner, type) and is_protocol(owner))
        if replaced_name in namespace:
            return False
    return hasattr(instance, method_name)
