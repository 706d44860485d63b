import inspect
import pkgutil

import pytest
import yaml
from hydra import compose, initialize_config_module
from omegaconf import OmegaConf

from tailtune import settings
from tailtune.presets import CONFIG_DIRECTORY
from tailtune.voices.load import _LOADERS

COMPONENT_PRESET_PATHS = [
    path
    for path in sorted(CONFIG_DIRECTORY.glob("*/*.yaml"))
    if "_target_: tailtune" in path.read_text(encoding="utf-8") and path.parent.name != "scheduler"
]


def compose_training_config(*overrides):
    with initialize_config_module("tailtune.conf"):
        return compose("train", list(overrides))


def iterate_target_nodes(tree):
    if isinstance(tree, dict):
        if "_target_" in tree:
            yield tree
        for value in tree.values():
            yield from iterate_target_nodes(value)


@pytest.mark.parametrize(
    ("preset_name", "settings_class"),
    [
        ("probe/default", settings.Probe),
        ("trainer/auto", settings.TrainerConfig),
        ("logger/wandb", settings.LoggerConfig),
        ("intervention/second_spelling", settings.SecondSpelling),
    ],
)
def test_preset_matches_the_defaults_of_its_settings_class(preset_name, settings_class):
    preset = yaml.safe_load((CONFIG_DIRECTORY / f"{preset_name}.yaml").read_bytes())
    assert preset.keys() == settings_class.model_fields.keys()
    assert settings_class(**preset) == settings_class()


@pytest.mark.parametrize("name", ["rows", "repair", "lora"])
def test_composed_recipe_matches_the_python_defaults(name):
    config = OmegaConf.to_container(compose_training_config(f"recipe={name}"))
    recipe = {**config["recipe"], "optimizer": config["optimizer"], "scheduler": config["scheduler"]}
    assert recipe.keys() == settings.Recipe.model_fields.keys()
    assert settings.Recipe(**recipe) == settings.Recipe(name=name)


@pytest.mark.parametrize("path", COMPONENT_PRESET_PATHS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_preset_lists_every_parameter_of_its_target(path):
    inherited_keys = {"weight"} if path.stem == "repair" else set()
    for node in iterate_target_nodes(yaml.safe_load(path.read_bytes())):
        target = node["_target_"]
        if "load_voice" in target:
            target = f"tailtune.voices.{_LOADERS[node.pop('format')]}"
        included_groups = [name for entry in node.pop("defaults", []) if entry != "_self_" for name in entry]
        included_keys = {name.partition("@")[2] for name in included_groups}
        preset_keys = (node.keys() - {"_target_"}) | included_keys
        parameter_names = inspect.signature(pkgutil.resolve_name(target)).parameters.keys() - {"parts", "params"}
        assert preset_keys - inherited_keys == parameter_names - inherited_keys


def test_e4_mms_derives_voice_and_corpus_from_language():
    config = compose_training_config("experiment=e4_mms", "language=hi")
    assert (config.voice.format, config.voice.source, config.corpus.language) == ("mms", "hi", "hi")
    assert list(config.ruler) == ["w2v2p"]
    assert config.floor == "fleurs"


def test_e2_f5_sets_scope_and_learning_rate_of_standard_recipe():
    config = compose_training_config("experiment=e2_f5", "recipe=standard")
    assert config.voice.format == "f5"
    assert (config.recipe.scope, config.recipe.lr, config.recipe.row_lr) == ("whole", 1e-5, None)


@pytest.mark.parametrize(("scope", "expected"), [("text_encoder", 2e-4), ("whole", 2e-5)])
def test_default_learning_rate_depends_on_scope(scope, expected):
    assert compose_training_config("recipe=row_lr", f"recipe.scope={scope}").recipe.lr == expected
