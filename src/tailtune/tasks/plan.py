"""Pre-registration: freeze a plan before the experiment runs, and compare runs with it."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tailtune.errors import UserError
from tailtune.probing import carrier_phrases
from tailtune.probing.words import assign_split, load_frequent_words
from tailtune.storage.hashing import compute_hash
from tailtune.storage.plan import Entry, append_entry, hash_frozen_file, read_log
from tailtune.tasks.plan_file import read_plan_file
from tailtune.trees import flatten_tree

_PACKAGE_DIRECTORY = Path(__file__).parents[1]

type PlanRecord = dict[str, Any]


def _compute_hashes(plan: Path) -> dict[str, Any]:
    """Hash the plan, its listed files, tailtune's code, and the probe words and carrier phrases."""
    contents = read_plan_file(plan)
    words: list[tuple[str, str]] = []
    for language in _convert_to_list(contents.config.get("language", "en-us")):
        with suppress(UserError):  # if wordfreq lacks the language, the plan lists a word file in `files`
            words += [(word, assign_split(word)) for word in load_frequent_words(str(language))]
    return {
        "sha256": hash_frozen_file(plan),
        "files": {name: hash_frozen_file(plan.parent / name) for name in contents.files},
        "code": compute_hash(sorted(map(hash_frozen_file, _PACKAGE_DIRECTORY.rglob("*.py")))),
        "probes": compute_hash(words, hash_frozen_file(carrier_phrases.SHIPPED_PHRASES_PATH)),
    }


def freeze_plan(plan: Path | str, reason: str = "") -> Entry:
    """Log the hashes of the plan, the files that it lists, tailtune's code and the probe lists."""
    plan = Path(plan).expanduser()
    return append_entry(plan, _compute_hashes(plan), reason)


def verify_plan(plan: Path | str) -> tuple[Entry, list[str]]:
    """Return the latest entry, which the plan and its files must match, and what has changed in tailtune since."""
    plan = Path(plan).expanduser()
    hashes = _compute_hashes(plan)
    entries = read_log(plan)
    if not entries:
        raise UserError(f"{plan} is not frozen. Run `tailtune plan freeze` on it first.")
    entry = entries[-1]
    changed_paths = [
        plan.parent / name for name, file_hash in hashes["files"].items() if entry["files"].get(name) != file_hash
    ]
    if hashes["sha256"] != entry["sha256"]:
        changed_paths.insert(0, plan)
    if changed_paths:
        raise UserError(
            f"{changed_paths[0]} has changed since entry {entry['entry']} was frozen at {entry['time']}. "
            "Restore it, or amend the plan with `tailtune plan freeze --reason`."
        )
    changes = {"code": "tailtune's code has changed", "probes": "the probe lists have changed"}
    return entry, [change for name, change in changes.items() if hashes[name] != entry[name]]


def check_run(plan: Path, config: Mapping[str, Any], setup: Mapping[str, Any] | None = None) -> PlanRecord:
    """Return the plan's latest log entry, with the run's departures (deviations) from the plan.

    A list in the plan allows each of its values. A config group is compared by the name of its preset.
    """
    entry, departures = verify_plan(plan)
    values = {**flatten_tree(setup or {}), **flatten_tree(config)}
    for config_key, planned in read_plan_file(plan).config.items():
        value = _find_value(config_key, values)
        allowed = [_normalize_value(option) for option in (planned, *_convert_to_list(planned))]
        if _normalize_value(value) not in allowed:
            departures.append(f"{config_key} is {value}, and the plan says {planned}")
    entry_fields = {name: entry[name] for name in ("entry", "time", "sha256")}
    return {"name": plan.name, **entry_fields, "departures": departures}


def merge_plan_records(previous: PlanRecord | None, current: PlanRecord | None) -> PlanRecord | None:
    """Return the record of a resumed run, which started under `previous` and continues under `current`."""
    if current is None:
        return previous and _add_departures(previous, ["the run was resumed without the plan"])
    if previous is None:
        return _add_departures(current, ["the run started without the plan, and only resumed under it"])
    departures = previous["departures"]
    if any(previous[name] != current[name] for name in ("time", "sha256")):
        departures = [*departures, f"the run started under entry {previous['entry']} of {previous['name']}"]
    return _add_departures(current, departures)


def _add_departures(record: PlanRecord, departures: list[str]) -> PlanRecord:
    """Return a copy of `record` with `departures` prepended, without duplicates."""
    return {**record, "departures": list(dict.fromkeys([*departures, *record["departures"]]))}


def _find_value(config_key: str, values: Mapping[str, Any]) -> Any:
    """Return a setting's value, or a group's preset. A run from Python has no presets, so its setup names them."""
    setup_presets = {
        "experiment": values.get("task"),
        "ruler": [ruler["name"] for ruler in values.get("rulers", ())],
        "voice": values.get("inputs.voice_format"),
    }
    if f"presets.{config_key}" in values:
        return values[f"presets.{config_key}"]
    if setup_presets.get(config_key):
        return setup_presets[config_key]
    if config_key in values:
        return values[config_key]
    return values.get(f"{config_key}.name", "not a setting")


def _convert_to_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _normalize_value(value: Any) -> Any:
    """Remove differences of notation: YAML 1.1 reads 1e-2 as text, and a one-element list equals its element."""
    if isinstance(value, list):
        return _normalize_value(value[0]) if len(value) == 1 else [_normalize_value(item) for item in value]
    with suppress(TypeError, ValueError):
        return float(value)
    return value.replace("-", "_") if isinstance(value, str) else value
