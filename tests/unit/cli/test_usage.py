import re

import pytest

from tailtune.cli.main import main
from tailtune.cli.usage import format_usage
from tailtune.presets import CONFIG_DIRECTORY, GROUPS_BY_COMMAND


def parse_presets(help_text):
    """Return the description of each `GROUP/PRESET` that is listed under a heading."""
    descriptions = {}
    for group, body in re.findall(r"^\w.* \((\w+)=PRESET\):\n((?:  .*\n)+)", help_text, re.MULTILINE):
        for line in body.splitlines():
            preset, description = line.split(maxsplit=1)
            descriptions[f"{group}/{preset}"] = description
    return descriptions


def test_help_lists_each_preset_under_its_group_heading(capsys):
    main(["train", "--help"])
    main(["evaluate", "-h"])
    paths = [path for path in CONFIG_DIRECTORY.glob("*/*.yaml") if path.parent.name != "trainer"]
    assert parse_presets(capsys.readouterr().out).keys() == {f"{path.parent.name}/{path.stem}" for path in paths}


@pytest.mark.parametrize("command", GROUPS_BY_COMMAND)
def test_preset_descriptions_are_sentences_that_fit_120_columns(command):
    help_text = format_usage(command)
    assert max(map(len, help_text.splitlines())) <= 120
    assert all(description.endswith(".") for description in parse_presets(help_text).values())
