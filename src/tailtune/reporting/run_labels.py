"""Labels that distinguish the runs of a report by the settings in which they differ."""

from collections.abc import Mapping, Sequence
from typing import Any

from tailtune.reporting.sections import FinishedRun
from tailtune.trees import flatten_tree

_LEARNING_RATE_KEYS = ("lr", "row_lr")


def describe_config_differences(configs: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return for each config the `key=value` pairs in which the configs differ.

    Digests (`identity`) are listed only if the other keys do not distinguish the configs.
    """
    flat_configs = [flatten_tree(config) for config in configs]

    def count_distinct(config_keys: Sequence[str]) -> int:
        return len({repr([config.get(config_key) for config_key in config_keys]) for config in flat_configs})

    all_keys = dict.fromkeys(config_key for config in flat_configs for config_key in config)
    differing_keys = [config_key for config_key in all_keys if count_distinct([config_key]) > 1]
    readable_keys = [config_key for config_key in differing_keys if not config_key.endswith("identity")]
    if count_distinct(readable_keys) == len(set(map(repr, flat_configs))):
        differing_keys = readable_keys
    return [_format_settings(config, differing_keys) for config in flat_configs]


def _format_settings(config: Mapping[str, Any], config_keys: Sequence[str]) -> str:
    return ", ".join(
        f"{config_key}={config[config_key]}" for config_key in config_keys if config.get(config_key) is not None
    )


def omit_keys(config: Mapping[str, Any], *omitted_keys: str) -> dict[str, Any]:
    """Return a shallow copy of `config` without `omitted_keys`."""
    return {config_key: value for config_key, value in config.items() if config_key not in omitted_keys}


def build_voice_labels(runs: Sequence[FinishedRun]) -> list[str]:
    """Label each run by its voice's name and differing settings, and by its directory if that is still ambiguous.

    Language and ruler are not part of the label, because tables have separate columns for them.
    """
    differences = describe_config_differences([_select_voice_label_settings(run.setup) for run in runs])
    labels = []
    for run, difference in zip(runs, differences, strict=True):
        voice_name = run.setup["voice"]["name"]
        labels.append(f"{voice_name} ({difference})" if difference else voice_name)
    row_keys = [(label, run.setup["language"], run.rulers) for label, run in zip(labels, runs, strict=True)]
    return [
        f"{label} in {run.name}" if row_keys.count(row_key) > 1 else label
        for label, row_key, run in zip(labels, row_keys, runs, strict=True)
    ]


def _select_voice_label_settings(setup: Mapping[str, Any]) -> dict[str, Any]:
    settings = omit_keys(setup, "voice", "language", "rulers", "floors", "inputs")
    return {**settings, "probe": omit_keys(setup["probe"], "identity")}


def build_recipe_labels(runs: Sequence[FinishedRun]) -> list[str]:
    """Label each run by its recipe's name, learning rates and differing settings, so that unequal recipes never pool.

    A component is named by its class. Its arguments are listed only if they alone distinguish two recipes.
    """
    recipes = [run.setup["recipe"] for run in runs]
    all_settings = [omit_keys(recipe, "name", *_LEARNING_RATE_KEYS) for recipe in recipes]
    outlines = describe_config_differences([_reduce_to_class_names(settings) for settings in all_settings])
    variants = list(zip(recipes, all_settings, outlines, strict=True))
    labels = []
    for recipe, settings, outline in variants:
        similar_settings = [
            other_settings
            for other_recipe, other_settings, other_outline in variants
            if other_recipe["name"] == recipe["name"] and other_outline == outline
        ]
        learning_rates = [f"{name}={recipe[name]:g}" for name in _LEARNING_RATE_KEYS if recipe[name]]
        arguments = describe_config_differences([settings, *similar_settings])[0]
        details = filter(None, [*learning_rates, outline, arguments])
        labels.append(f"{recipe['name']} ({', '.join(details)})")
    return labels


def _reduce_to_class_names(config: Any) -> Any:
    """Replace each component in `config` with the class name of its `_target_`."""
    if not isinstance(config, dict):
        return config
    if "_target_" in config:
        return config["_target_"].rpartition(".")[2]
    return {config_key: _reduce_to_class_names(value) for config_key, value in config.items()}
