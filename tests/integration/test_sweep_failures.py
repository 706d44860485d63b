"""Sweeps in which a job raises an error or is killed."""

import re
from pathlib import Path

import pandas as pd
import pytest

from helpers.commands import read_kept_weights, run_failing_command
from helpers.overrides import remove_overrides
from helpers.processes import INSTALLED_COMMAND, run_process, run_until_killed_during_write
from helpers.wandb_files import read_offline_runs
from tailtune.cli.main import main
from tailtune.storage.run_directory import RunDirectory

FAULTY_RULER_SOURCE = """
import os
import signal

from helpers.fakes import HashRuler


def load_ruler(source, encoder):
    if encoder == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if encoder == "failing":
        raise OSError(5, "The disk is unreadable")
    return HashRuler()
"""


@pytest.fixture
def wandb_sweep_command(tiny_commands):
    return [*remove_overrides(tiny_commands["e2"], "logger"), "-m"]


def test_sweep_logs_and_reports_the_other_jobs_when_one_fails(wandb_sweep_command, tmp_path, capsys):
    errors = run_failing_command([*wandb_sweep_command, "corpus.utterances=6,3,7", f"run_dir={tmp_path}"], capsys)
    assert "needs 4 and has 3" in errors

    runs = {run["name"]: run for run in read_offline_runs(tmp_path)}
    exit_codes = {name: run["exit"] for name, run in runs.items()}
    assert exit_codes == {"corpus.utterances-6": 0, "corpus.utterances-3": 1, "corpus.utterances-7": 0}
    assert len({run["group"] for run in runs.values()}) == 1
    assert runs["corpus.utterances-6"]["config"]["corpus"]["utterances"] == 6
    report_html = (tmp_path / "report.html").read_text()
    assert report_html.count("<h2>E2 on") == 2  # the corpora differ, so the runs are not pooled


@pytest.mark.slow
def test_killed_sweep_resumes_to_the_results_of_an_uninterrupted_one(wandb_sweep_command, tmp_path):
    command = [*wandb_sweep_command, "seed=0,1", "recipe.updates=6", "recipe.dropout=0.1"]
    main([*command, f"run_dir={tmp_path}/uninterrupted", "logger=none"])
    resumed_command = [*command, f"run_dir={tmp_path}/resumed"]
    for file_name, write_number in [("last.safetensors", 3), ("curves.csv", 4), ("summary.json", 2)]:
        run_until_killed_during_write(resumed_command, file_name, write_number)
    main(resumed_command)

    for job_name in ("seed-0", "seed-1"):
        expected = RunDirectory(tmp_path / "uninterrupted" / job_name)
        resumed = RunDirectory(tmp_path / "resumed" / job_name)
        assert read_kept_weights(resumed.path)["rows"].tolist() == read_kept_weights(expected.path)["rows"].tolist()
        pd.testing.assert_frame_equal(resumed.read_tokens(), expected.read_tokens())
        pd.testing.assert_frame_equal(resumed.read_curves(), expected.read_curves())
        (wandb_run,) = read_offline_runs(resumed.path)
        assert [row["update"] for row in wandb_run["history"] if "loss" in row] == [1, 2, 3, 4, 5, 6]
        assert not list(resumed.path.rglob(".partial-*"))


@pytest.mark.slow
def test_submitit_sweep_names_each_cause_and_log_and_reports_other_jobs(tiny_commands, tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY_RULER_SOURCE)
    overrides = ["ruler.wav2vec2._target_=faulty.load_ruler", "ruler.wav2vec2.encoder=killed,failing,working"]
    command = [*tiny_commands["letters"], "-m", "launcher=submitit_local", *overrides, f"run_dir={tmp_path}/sweep"]
    process = run_process([INSTALLED_COMMAND, *command], import_directories=[tmp_path])
    assert process.returncode == 1
    assert "Traceback" not in process.stderr
    assert "The disk is unreadable" in process.stderr
    assert "it was killed" in process.stderr
    log_paths = re.findall(r"Job log: (.*)", process.stderr)
    assert len(log_paths) == 2
    assert all(Path(path).is_file() for path in log_paths)
    assert "encoder-working" in (tmp_path / "sweep" / "report.html").read_text()
