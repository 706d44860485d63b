"""Hydra sweeps whose jobs run in parallel processes."""

import pandas as pd
import pytest

from helpers.processes import INSTALLED_COMMAND, run_process
from tailtune.storage.run_directory import RunDirectory


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_parallel_jobs_share_an_empty_cache(launcher, tiny_commands, tmp_path):
    sweep_arguments = ["-m", f"launcher={launcher}", "recipe.row_lr=0.01,0.1", "trainer.threads=1"]
    directory_overrides = [f"cache_dir={tmp_path}/cache", f"run_dir={tmp_path}/sweep"]
    process = run_process([INSTALLED_COMMAND, *tiny_commands["e2"], *sweep_arguments, *directory_overrides])
    assert process.returncode == 0, process.stderr
    first_tokens = RunDirectory(tmp_path / "sweep" / "recipe.row_lr-0.01").read_tokens()
    second_tokens = RunDirectory(tmp_path / "sweep" / "recipe.row_lr-0.1").read_tokens()
    pd.testing.assert_frame_equal(first_tokens.query("update == 0"), second_tokens.query("update == 0"))
    assert "No clear winner" in process.stdout
