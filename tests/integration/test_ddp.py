"""Two processes on one node give the results of a single process, within the tolerances of `helpers.comparison`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from helpers.commands import read_summary
from helpers.comparison import WEIGHT_TOLERANCE, assert_close_results
from helpers.wandb_files import read_offline_runs
from tailtune.cli.main import main

# Adam or gradient clipping would hide a wrong scale of the gradient, so the optimizer is plain SGD. Four of the six
# utterances have the new symbol, so in some batches a process has no data.
OVERRIDES = ["optimizer=sgd", "recipe.row_lr=0.1", "ruler.wav2vec2._target_=helpers.fakes.LengthRuler"]


@pytest.mark.slow
@pytest.mark.parametrize("strategy", ["ddp_spawn", "ddp"])
def test_two_processes_match_single_process(strategy, tiny_commands, tmp_path):
    command = [*tiny_commands["e2"], *OVERRIDES]
    single = tmp_path / "single"
    distributed = tmp_path / "distributed"
    main([*command, f"cache_dir={single}-cache", f"run_dir={single}"])
    command += ["trainer.devices=2", f"trainer.strategy={strategy}", "logger=wandb"]
    command += [f"cache_dir={distributed}-cache", f"run_dir={distributed}"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}  # for `helpers`
    subprocess.run([Path(sys.executable).with_name("tailtune"), *command], env=environment, check=True)

    expected_row_metrics = read_summary(single)["rows"]["m"]
    assert expected_row_metrics["displacement"] > 100 * WEIGHT_TOLERANCE
    assert_close_results(distributed, single)
    assert read_summary(distributed)["rows"]["m"]["updates"] == expected_row_metrics["updates"]
    (wandb_run,) = read_offline_runs(distributed)
    assert [row["update"] for row in wandb_run["history"] if "loss" in row] == [1, 2, 3, 4]
