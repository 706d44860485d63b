"""Error reporting, startup cost and user presets of the `tailtune` command."""

import sys

import pytest
import yaml

from helpers.commands import run_failing_command
from helpers.processes import run_process
from tailtune.cli.main import main


@pytest.fixture(autouse=True)
def use_temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train recipe.rowlr=1e-3", "There is no setting recipe.rowlr. Did you mean recipe.row_lr?"),
        ("train +recipe.rowlr=1e-3", "There is no setting recipe.rowlr."),
        ("train +sed=1", "has no setting sed"),
        ("train recipe=rowz", "There is no recipe=rowz. Choose from:"),
        ("train recipe.updates=0", "recipe.updates is 0. Input should be greater than 0."),
        ("train recipe.lr=1e-4", "recipe.lr=0.0001 has no effect"),
        ("train recipe.critic=whisper", "recipe=rows has no critic"),
        ("train callbacks=null", "takes the name of a preset"),
        ("train seed=0,1", "Add -m"),
        ("train intervention.letters=[क,ख,ग]", "intervention.letters (3) must be a positive multiple"),
        ("train experiment=e4_lost_rows intervention.letters=[]", "intervention.letters is empty"),
        ("train experiment=e4_lost_rows", "corpus.root"),
        ("train -m seed=0,1 launcher=slurm", "no srun"),
        ("evaluate task=missing_rows language=de", "language is de, but the voice reads all text as en"),
        ("evaluate task=floor", "needs a corpus"),
        ("evaluate voice=folder", "Set voice.source"),
        ("evaluate task=words", "needs a corpus"),
        ("train watch=words", "Set watch.root"),
        ("train watch=words watch.root=. watch.sentences=0", "watch.sentences is 0"),
        ("report nowhere", "no finished run"),
    ],
)
def test_cli_reports_invalid_arguments_without_traceback(command, message, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))  # hides srun
    errors = run_failing_command(command.split(), capsys)
    assert message in errors
    error_lines = [line for line in errors.splitlines() if not line.startswith("Downloading ")]
    assert error_lines[0].startswith("Error: ")
    assert not list(tmp_path.rglob("summary.json"))


def test_sweep_rejects_ddp_strategy(tmp_path, capsys):
    errors = run_failing_command(["train", "-m", "seed=0,1", "trainer.devices=2", "trainer.strategy=ddp"], capsys)
    assert "Use ddp_spawn" in errors
    assert not list(tmp_path.rglob("summary.json"))


@pytest.mark.parametrize("command", ["train --help", "train recipe.updates=0", "evaluate sed=1"])
def test_help_and_config_errors_import_no_slow_library(command):
    script = (
        "import atexit, sys\n"
        "from tailtune.cli.main import main\n"
        "atexit.register(lambda: print('imported', {'torch', 'pandas', 'wandb'} & set(sys.modules)))\n"
        "main()"
    )
    assert "imported set()" in run_process([sys.executable, "-c", script, *command.split()]).stdout


def test_importing_any_module_installs_the_log_handler():
    script = "import logging, tailtune.errors; logging.getLogger('tailtune.any').info('message')"
    assert run_process([sys.executable, "-c", script]).stderr == "message\n"


def test_config_dir_adds_user_experiment(tmp_path, capsys):
    (tmp_path / "experiment").mkdir()
    preset_text = "# @package _global_\ndefaults: [e2, _self_]\nrecipe:\n  updates: 77\n"
    (tmp_path / "experiment" / "mine.yaml").write_text(preset_text)
    main(["train", "experiment=mine", "--config-dir", str(tmp_path), "--cfg", "job"])
    assert yaml.safe_load(capsys.readouterr().out)["recipe"]["updates"] == 77


def test_preset_syntax_error_names_file_and_line(tmp_path, capsys):
    (tmp_path / "recipe").mkdir()
    (tmp_path / "recipe" / "mine.yaml").write_text("objectives:\n\tkl: null\n")
    errors = run_failing_command(["train", "recipe=mine", "--config-dir", str(tmp_path)], capsys)
    assert 'mine.yaml", line 2' in errors
