"""Runs that are killed or signalled resume to the result of an uninterrupted run."""

import os
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest

from helpers.checkpoints import call_after_checkpoint
from helpers.commands import assert_same_results, read_summary, run_failing_command
from tailtune.cli.main import main
from tailtune.storage.run_directory import RunDirectory

pytestmark = pytest.mark.usefixtures("stub_figures")


def record_snapshots(arguments, run_directory, monkeypatch):
    """Run a command, and copy its directory before each atomic rename: the state that SIGKILL leaves.

    Consecutive clips are written by one loop, so only the first two of each series get a snapshot.
    Return the name of the file being written, by snapshot directory.
    """
    snapshots = {}
    consecutive_clip_count = 0
    replace = Path.replace

    def copy_then_replace(source, target):
        nonlocal consecutive_clip_count
        target = Path(target)
        if target.is_relative_to(run_directory):
            consecutive_clip_count = consecutive_clip_count + 1 if target.suffix == ".flac" else 0
            if consecutive_clip_count <= 2:
                snapshot = shutil.copytree(run_directory, run_directory.with_name(f"write-{len(snapshots)}"))
                snapshots[snapshot] = target.name
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_then_replace)
        main([*arguments, f"run_dir={run_directory}"])
    return snapshots


def list_relative_paths(directory):
    return sorted(path.relative_to(directory) for path in directory.rglob("*"))


@pytest.mark.slow
@pytest.mark.parametrize("task", ["e2", "e4", "letters"])
def test_run_killed_at_each_write_resumes_to_same_results(task, tiny_commands, tmp_path, monkeypatch):
    expected = tmp_path / "uninterrupted"
    snapshots = record_snapshots(tiny_commands[task], expected, monkeypatch)
    assert {"summary.json", "config.yaml", "tokens.parquet", "report.html"} <= set(snapshots.values())
    for snapshot in snapshots:
        main([*tiny_commands[task], f"run_dir={snapshot}"])
        assert_same_results(snapshot, expected)
        assert list_relative_paths(snapshot) == list_relative_paths(expected)


@pytest.mark.slow
def test_resumed_e4_discards_duplicate_tokens(tiny_commands, tmp_path):
    expected = tmp_path / "uninterrupted"
    main([*tiny_commands["e4"], f"run_dir={expected}"])
    damaged = RunDirectory(shutil.copytree(expected, tmp_path / "damaged"))
    damaged.write_tokens(pd.concat([damaged.read_tokens().assign(state="training"), damaged.read_tokens()]))
    damaged.write_summary({**damaged.read_summary(), "status": "failed"})
    main([*tiny_commands["e4"], f"run_dir={damaged.path}"])
    assert_same_results(damaged.path, expected)


@pytest.fixture
def default_sigint_handler():
    """Install Python's SIGINT handler, since a background job starts with the signal ignored."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield signal.default_int_handler
    signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.parametrize(
    ("signal_number", "exit_status"), [(signal.SIGTERM, 143), pytest.param(signal.SIGINT, 130, marks=pytest.mark.slow)]
)
def test_signal_during_training_sets_exit_status_and_run_resumes(
    signal_number, exit_status, default_sigint_handler, tiny_commands, tmp_path, capsys
):
    command = [*tiny_commands["e2"], f"run_dir={tmp_path}/run"]
    with call_after_checkpoint(2, lambda: os.kill(os.getpid(), signal_number)):
        assert "Repeat the command to resume" in run_failing_command(command, capsys, exit_status)
    assert signal.getsignal(signal.SIGINT) is default_sigint_handler
    assert read_summary(tmp_path / "run")["status"] == "interrupted"
    main(command)
    main([*tiny_commands["e2"], f"run_dir={tmp_path}/uninterrupted"])
    assert_same_results(tmp_path / "run", tmp_path / "uninterrupted")
