"""Running the command line, and comparing the run directories that it writes."""

import json
import multiprocessing
import os
import signal

import pandas as pd
import pytest
from safetensors.numpy import load_file

from tailtune.cli.main import main


def run_failing_command(arguments, capsys, status=1):
    """Return the standard error of a command that must exit with `status`, without a traceback."""
    capsys.readouterr()
    with pytest.raises(SystemExit) as raised:
        main(arguments)
    errors = capsys.readouterr().err
    assert raised.value.code == status, errors
    assert "Traceback" not in errors
    return errors


def read_summary(run_directory):
    return json.loads((run_directory / "summary.json").read_text())


def read_curves(run_directory):
    return pd.read_csv(run_directory / "curves.csv", index_col="update", engine="pyarrow")


def read_kept_weights(run_directory):
    return load_file(run_directory / "checkpoints" / "kept.safetensors")


def assert_same_results(actual, expected):
    """Compare the token tables, curves, kept weights and summary metrics of two run directories exactly."""
    for path in expected.glob("*.parquet"):
        pd.testing.assert_frame_equal(pd.read_parquet(actual / path.name), pd.read_parquet(path), check_exact=True)
    if (expected / "curves.csv").exists():
        pd.testing.assert_frame_equal(read_curves(actual), read_curves(expected), check_exact=True)
        weights = [
            {name: array.tobytes() for name, array in read_kept_weights(run).items()} for run in (actual, expected)
        ]
        assert weights[0] == weights[1]
    summaries = [{**read_summary(run), "seconds": None, "wandb_id": None} for run in (actual, expected)]
    assert summaries[0] == summaries[1]


def run_until_killed(arguments, update):
    """Run a command that has the callback `KillOnRequest` in a new process, which dies at `update`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tailtune.tasks.e2"])  # so that torch is imported once
    process = context.Process(target=_run_with_kill_request, args=(arguments, update))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def _run_with_kill_request(arguments, update):
    os.environ["KILL_AT_UPDATE"] = str(update)
    os.environ.pop("WANDB_SERVICE", None)
    main(arguments)
