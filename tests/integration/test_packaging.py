"""The installed package has every file of the checkout. `make test-f5` runs these tests on the built wheel."""

from pathlib import Path

import pytest
from hydra import compose, initialize_config_module

import tailtune
from helpers.processes import CHECKOUT_DIRECTORY
from tailtune.presets import CONFIG_DIRECTORY


@pytest.mark.slow
def test_every_installed_preset_composes():
    preset_paths = sorted(CONFIG_DIRECTORY.glob("*/*.yaml"))
    assert len(preset_paths) == len(list((CHECKOUT_DIRECTORY / "conf").glob("*/*.yaml"))) > 50
    with initialize_config_module("tailtune.conf"):
        for path in preset_paths:
            group = path.parent.name
            command = "evaluate" if group in ("task", "recognisers") else "train"
            prerequisites = ["task=words"] if group == "recognisers" else []
            assert compose(command, [*prerequisites, f"{group}={path.stem}"]).task


def test_every_source_file_is_installed():
    source_directory = CHECKOUT_DIRECTORY / "src" / "tailtune"
    package_directory = Path(tailtune.__file__).parent
    source_paths = [path for path in source_directory.rglob("*.*") if "__pycache__" not in path.parts]
    relative_paths = [path.relative_to(source_directory) for path in source_paths]
    assert len(relative_paths) > 100
    assert [path for path in relative_paths if not (package_directory / path).exists()] == []
