"""Translation of a composed config into a call of a task function in `tailtune.tasks`."""

import inspect
import itertools
import pkgutil
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt

from tailtune.arguments import validate_value
from tailtune.components import build_component
from tailtune.errors import UserError
from tailtune.settings import Job, LoggerConfig, Probe, Recipe, RowRepair, SecondSpelling, TargetLetters, Words
from tailtune.storage.hub import disable_downloads
from tailtune.tasks.task import PreparedTask, run_task

type Config = dict[str, Any]


@dataclass(frozen=True)
class TaskSpec:
    """A task function, and the config keys that supply its arguments."""

    function: str  # `module:name`, relative to `tailtune.tasks`
    components: tuple[str, ...]  # required arguments, each built from the `_target_` of its config group
    settings: dict[str, Any] = field(default_factory=dict)  # the type of each other argument, by config key

    @property
    def is_training(self) -> bool:
        """Whether the task trains a model."""
        return "recipe" in self.settings


_COMMON_KEYS = ("task", "presets", "rotation", "voice", "corpus", "ruler", "probe", *Job.model_fields)
_TRAINING_KEYS = ("optimizer", "scheduler", "callbacks", "watch", "optimized_metric")
_GROUP_BY_ARGUMENT = {"rulers": "ruler", "voices": "voice"}
_TRAINING_COMPONENTS = ("corpus", "voice", "rulers")
_TRAINING_SETTINGS = {"recipe": Recipe, "probe": Probe}
_TASKS = {
    "e2": TaskSpec(
        "e2:train_e2",
        _TRAINING_COMPONENTS,
        {**_TRAINING_SETTINGS, "intervention": SecondSpelling, "rotation": NonNegativeInt | None},
    ),
    "e4": TaskSpec("e4:train_e4", _TRAINING_COMPONENTS, {**_TRAINING_SETTINGS, "intervention": RowRepair}),
    "finetune": TaskSpec(
        "finetune:finetune_voice", _TRAINING_COMPONENTS, {**_TRAINING_SETTINGS, "intervention": TargetLetters}
    ),
    "floor": TaskSpec("floor:measure_floor", ("corpus", "rulers")),
    "letters": TaskSpec("audit:audit_letters", ("voice", "rulers"), {"probe": Probe, "training_text": Path | None}),
    "onset": TaskSpec(
        "onset:try_remedies", ("voice", "rulers"), {"probe": Probe, "cut": Literal["durations", "ruler"]}
    ),
    "missing_rows": TaskSpec("audit:list_missing_rows", ("voice",), {"probe": Probe}),
    "words": TaskSpec("words:verify_words", ("corpus", "voices", "recognisers"), {"words": Words}),
    "sentences": TaskSpec("words:write_sentences", ("corpus",), {"words": Words}),
    "items": TaskSpec("audit:write_items", (), {"probe": Probe}),
}


def build_job(config: Config) -> Job:
    """Validate the settings that all tasks share.

    The entries of `logger` that are not logger nodes configure wandb, which is disabled unless `mode` is among them.
    """
    logger_config = config.get("logger") or {}
    wandb_config = {"mode": "disabled"}
    if "_target_" not in logger_config:
        wandb_config |= {name: value for name, value in logger_config.items() if not _is_logger_node(name, value)}
    values = {name: config[name] for name in Job.model_fields if name != "logger"}
    return validate_value(Job, {**values, "logger": wandb_config}, "")


def run_job(
    job: Job, config: Config, overridden_keys: Collection[str], run_context: AbstractContextManager[None] | None = None
) -> float | None:
    """Run the config's task, and return its `optimized_metric` if it trained."""
    result = run_task(job, partial(_prepare_task, job, config, overridden_keys), run_context)
    metric = config.get("optimized_metric")
    return result.get_metric(metric) if metric and result.status == "finished" else None


def _prepare_task(job: Job, config: Config, overridden_keys: Collection[str]) -> PreparedTask[Any]:
    """Validate the settings before any slow import, and then build the components and the task."""
    spec = _TASKS[validate_value(Literal[tuple(_TASKS)], config["task"], "task")]
    _validate_keys(spec, job, config)
    values = {**config, "recipe": _assemble_recipe(config, overridden_keys)} if spec.is_training else config
    arguments = {name: validate_value(annotation, values[name], name) for name, annotation in spec.settings.items()}
    arguments |= {name: _build_argument(name, config) for name in spec.components}
    if spec.is_training:
        arguments["watch"] = config.get("watch") and build_component(config["watch"], "watch")
        arguments["callbacks"] = config.get("callbacks")
    if config["task"] == config["presets"].get("experiment") == "e4" and "recipe" not in overridden_keys:
        _adapt_default_recipe(job, config, arguments, overridden_keys)
    prepare = inspect.unwrap(pkgutil.resolve_name(f"tailtune.tasks.{spec.function}"))
    if "config" in inspect.signature(prepare).parameters:
        arguments.update(config=config, logger=_build_loggers(config))
    return prepare(job, **arguments)


def _validate_keys(spec: TaskSpec, job: Job, config: Config) -> None:
    task = config["task"]
    known_keys = {*_COMMON_KEYS, *spec.components, *spec.settings, *(_TRAINING_KEYS if spec.is_training else ())}
    unknown_keys = sorted(config.keys() - known_keys)
    if not spec.is_training:
        unknown_keys += [f"trainer.{name}" for name in job.trainer.lightning_flags]
    if unknown_keys:
        raise UserError(f"task={task} has no setting {unknown_keys[0]}.")
    for name in spec.components:
        group = _GROUP_BY_ARGUMENT.get(name, name)
        if not config.get(group):
            raise UserError(f"task={task} needs a {group}. Choose one with {group}=…; --help lists them.")
    metric = config.get("optimized_metric")
    if str(metric).startswith("reserve"):
        raise UserError(f"optimized_metric={metric} would tune on the test split (reserve words). Use selection/gain.")


def _assemble_recipe(config: Config, overridden_keys: Collection[str]) -> Config:
    """Merge the groups `optimizer` and `scheduler` into `recipe`, unless the recipe preset defines those nodes."""
    recipe = dict(config["recipe"])
    for group in ("optimizer", "scheduler"):
        if group in recipe and _is_overridden(group, overridden_keys):
            raise UserError(f"The recipe preset defines recipe.{group}. Override recipe.{group} instead of {group}.")
        recipe.setdefault(group, config[group])
    if isinstance(recipe.get("objectives"), dict):  # after Hydra's merge, an absent objective is a removed one
        default_names = Recipe.get_defaults(recipe.get("name", "rows"))["objectives"]
        recipe["objectives"] = {**dict.fromkeys(default_names), **recipe["objectives"]}
    return recipe


def _adapt_default_recipe(job: Job, config: Config, arguments: Config, overridden_keys: Collection[str]) -> None:
    """Replace the default recipe of `experiment=e4` with one that the voice supports, keeping the user's overrides."""
    from tailtune.tasks.default_recipe import choose_default_recipe  # imports torch

    recipe = _assemble_recipe(config, overridden_keys)
    overridden_names = [name for name in recipe if _is_overridden(f"recipe.{name}", overridden_keys)]
    overrides = {name: recipe[name] for name in (*overridden_names, "optimizer", "scheduler")}
    adapted_recipe = choose_default_recipe(job, arguments["voice"], arguments["rulers"], overrides)
    arguments["recipe"] = adapted_recipe
    config["recipe"] = adapted_recipe.model_dump(exclude={"optimizer", "scheduler"})
    config["presets"]["recipe"] = adapted_recipe.name


def _is_overridden(config_key: str, overridden_keys: Collection[str]) -> bool:
    """Return whether the command line sets `config_key` or a key nested in it."""
    return any(name == config_key or name.startswith(f"{config_key}.") for name in overridden_keys)


def _build_argument(name: str, config: Config) -> Any:
    group = _GROUP_BY_ARGUMENT.get(name, name)
    node = config[group]
    if name == "rulers":
        return [build_component(ruler, f"ruler.{ruler_name}") for ruler_name, ruler in node.items()]
    # A dry run downloads the voice too, because validating the text requires its vocabulary.
    with disable_downloads(None) if group == "voice" else nullcontext():
        if name == "voices":
            return [build_component(voice_node, group) for voice_node in _expand_list_values(node)]
        return build_component(node, group)


def _expand_list_values(node: Config) -> list[Config]:
    """Return one node for each combination in the Cartesian product of the list values of `node`."""
    choices = [value if isinstance(value, list) else [value] for value in node.values()]
    return [dict(zip(node, values, strict=True)) for values in itertools.product(*choices)]


def _is_logger_node(name: str, value: Any) -> bool:
    return name not in LoggerConfig.model_fields and isinstance(value, dict)


def _build_loggers(config: Config) -> list[Any]:
    logger_config = config.get("logger") or {}
    if "_target_" in logger_config:
        return [build_component(logger_config, "logger")]
    nodes = {name: value for name, value in logger_config.items() if _is_logger_node(name, value)}
    return [build_component(node, f"logger.{name}") for name, node in nodes.items()]
