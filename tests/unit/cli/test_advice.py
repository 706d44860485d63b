import shlex

import pytest

from tailtune.cli.advice import format_finetuning_command
from tailtune.cli.overrides import parse_override, quote_override

CONFIG = {"task": "letters", "dry_run": False, "voice": {"format": "piper"}, "language": "en-us", "run_dir": "runs/a"}


def test_command_repeats_only_the_voice_and_scoring_overrides():
    command = format_finetuning_command("evaluate.py", CONFIG, ["voice.source=john", "probe.screening_words=3"])
    assert (
        command == "python train.py experiment=finetune recipe=asr_guided voice.source=john intervention.audit=runs/a"
    )


@pytest.mark.parametrize("directory", ["my runs/é", "a,b=[c]", "it's $(x); y"])
def test_command_passes_any_directory_through_shell_and_hydra(directory):
    command = format_finetuning_command("tailtune", {**CONFIG, "run_dir": directory}, [])
    assert parse_override(quote_override(shlex.split(command)[-1])).value() == directory


@pytest.mark.parametrize("changes", [{"task": "onset"}, {"dry_run": True}, {"voice": {"format": "f5"}}, {"voice": {}}])
def test_other_jobs_recommend_no_command(changes):
    assert format_finetuning_command("tailtune", {**CONFIG, **changes}, []) is None
