"""Command-line overrides: adapting them to Hydra's grammar, and deriving directory names from them."""

import hashlib
import re
from collections.abc import Iterable

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from tailtune.trainer_flags import RESULT_FLAGS

# Keys that affect where and how a job runs, but not its results. The default directory name omits them.
_EXECUTION_KEY_PATTERN = re.compile(
    r"(hydra|logger|launcher|launch|run_dir|cache_dir|cache_gb|plan|dry_run|optimized_metric"
    rf"|trainer(?!\.(precision|{'|'.join(RESULT_FLAGS)})))\b"
)
# Overrides of a constructor argument, which the class's signature validates. No preset lists all such arguments.
_CONSTRUCTOR_OVERRIDE_PATTERN = re.compile(
    r"\+?((trainer|optimizer|scheduler|callbacks\.\w+|recipe\.objectives\.\w+)\.\w+=)"
)
_MAX_NAME_BYTES = 100


def is_override(argument: str) -> bool:
    """Return whether a command-line argument is `KEY=VALUE` and not an option."""
    return "=" in argument and not argument.startswith("-")


def parse_override(override: str) -> Override:
    """Parse an override with Hydra's grammar, or raise `HydraException`."""
    return OverridesParser.create().parse_override(override)


def quote_override(override: str) -> str:
    """Quote a value that Hydra's grammar rejects unquoted, such as one with parentheses or non-ASCII letters."""
    try:
        parse_override(override)
        return override
    except HydraException:
        config_key, value = override.split("=", 1)
        list_match = re.fullmatch(r"\[(.*)\]", value)
        items = (list_match[1] if list_match else value).split(",")
        quoted_items = ",".join(QuotedString(item.strip(), Quote.single).with_quotes() for item in items)
        return f"{config_key}=[{quoted_items}]" if list_match else f"{config_key}={quoted_items}"


def allow_new_key(override: str) -> str:
    """Prefix the override of a constructor argument with `++`, so that the preset need not list the argument."""
    return f"++{override.removeprefix('+')}" if _CONSTRUCTOR_OVERRIDE_PATTERN.match(override) else override


def get_override_key(override: str) -> str:
    """Return the config key of an override, without Hydra's `+` or `~` prefix."""
    return override.split("=", 1)[0].lstrip("+~")


def build_directory_name(overrides: Iterable[str]) -> str:
    """Return a name such as `recipe-rows_seed-0`.

    A shortened or sanitized name ends in a hash of the full name, so that different jobs get different directories.
    """
    pairs = [(get_override_key(override), override.split("=", 1)[-1]) for override in overrides]
    full_name = "_".join(f"{config_key}-{value}" for config_key, value in pairs)
    name = "_".join(f"{config_key}-{_shorten_value(value)}" for config_key, value in pairs)
    name = re.sub(r"[^\w.-]+", "+", name)
    name = name.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    if name == full_name:
        return name
    return f"{name}_{hashlib.sha256(full_name.encode()).hexdigest()[:6]}"


def _shorten_value(value: str) -> str:
    """Return the last path component of `value`, without quotes or list brackets."""
    path_components = re.split(r"[/\\]", value.strip("'\"/\\"))
    return path_components[-1].strip("[]")


def build_default_directory(command: str, overrides: Iterable[str]) -> str:
    """Return the default `run_dir`. It is deterministic, so that repeating an interrupted command resumes the run."""
    result_overrides = [
        override for override in overrides if not _EXECUTION_KEY_PATTERN.match(get_override_key(override))
    ]
    name = build_directory_name(sorted(result_overrides))
    return f"runs/{command}_{name}" if name else f"runs/{command}"
