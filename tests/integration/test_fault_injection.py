"""Runs under injected faults: a full disk, an interrupt, a truncated checkpoint, a NaN loss, and failing services."""

import errno
import os
import select
import shutil
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from helpers.checkpoints import call_after_checkpoint, crash_after_checkpoint, load_checkpoint
from helpers.commands import assert_same_results, read_summary, run_failing_command
from tailtune.cli.main import main
from tailtune.errors import UserError
from tailtune.settings import Recipe
from tailtune.storage.run_directory import RunDirectory
from tailtune.training.objectives import KLDivergence

pytestmark = pytest.mark.usefixtures("stub_figures")

RUN_NAME = "my run é (1)"


class DivergingKL(KLDivergence):
    def forward(self, step):
        return super().forward(step) * (np.nan if step.update >= 3 else 1)


@pytest.fixture(scope="module")
def uninterrupted_run(tiny_commands, tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("uninterrupted")
    main([*tiny_commands["e2"], f"run_dir={run_directory}"])
    return run_directory


@pytest.fixture
def directory(tmp_path):
    return RunDirectory(tmp_path / RUN_NAME)


@pytest.fixture
def command(tiny_commands, directory):
    return [*tiny_commands["e2"], f"run_dir={directory.path}"]


@pytest.mark.parametrize(
    ("error", "message", "exit_status"),
    [
        pytest.param(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC)), "No space left", 1, id="full_disk"),
        pytest.param(KeyboardInterrupt(), "Repeat the command", 130, id="interrupt", marks=pytest.mark.slow),
    ],
)
def test_failed_write_is_reported_and_run_resumes(
    error, message, exit_status, command, directory, uninterrupted_run, monkeypatch, capsys
):
    with monkeypatch.context() as patch:
        break_fsync = partial(patch.setattr, os, "fsync", mock.Mock(side_effect=error))
        with call_after_checkpoint(2, break_fsync):
            assert message in run_failing_command(command, capsys, exit_status)
    assert load_checkpoint(directory.checkpoint_path)["global_step"] == 2
    main(command)
    assert_same_results(directory.path, uninterrupted_run)
    assert not list(directory.path.rglob(".partial-*"))


def test_truncated_checkpoint_is_reported_and_restored_one_resumes(command, directory, uninterrupted_run, capsys):
    with crash_after_checkpoint(2):
        main(command)
    content = directory.checkpoint_path.read_bytes()
    directory.checkpoint_path.write_bytes(content[:-10])
    errors = run_failing_command(command, capsys)
    assert directory.checkpoint_path.name in errors
    assert "truncated or corrupt" in errors
    directory.checkpoint_path.write_bytes(content)
    main(command)
    assert_same_results(directory.path, uninterrupted_run)


def test_non_finite_loss_fails_run_and_keeps_last_checkpoint(run_tiny_e2, tmp_path):
    recipe = Recipe(updates=6, batch_size=4, objectives={"kl": DivergingKL})
    with pytest.raises(UserError, match=r"finite.* at update 4"):
        run_tiny_e2(tmp_path, recipe=recipe, trainer={"checkpoint_every": 1, "accelerator": "cpu"})
    checkpoint = load_checkpoint(RunDirectory(tmp_path).checkpoint_path)
    assert checkpoint["global_step"] == 3
    assert checkpoint["state_dict"]["network.text_encoder.emb.rows"].isfinite().all()
    assert read_summary(tmp_path)["status"] == "failed"


def test_wandb_failure_neither_stops_training_nor_prints_its_message(run_tiny_e2, tmp_path, monkeypatch, capsys):
    failing_init = mock.Mock(side_effect=RuntimeError("bad key abc123secret"))
    monkeypatch.setattr("wandb.init", failing_init)
    assert run_tiny_e2(tmp_path, logger={"mode": "offline"}).status == "finished"
    failing_init.assert_called()
    assert "abc123secret" not in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.usefixtures("voice", "ruler")
def test_installed_command_runs_offline_and_writes_no_credential(cache_dir, tmp_path):
    secrets = {"WANDB_API_KEY": "5ec2e7" * 6 + "abcd", "HF_TOKEN": "hf_" + "S3cr3t" * 6}
    command = [shutil.which("tailtune", path=Path(sys.executable).parent), "train"]
    command += ["intervention.letters=[m]", "intervention.counts=[8]", "corpus.utterances=8", "corpus.words=3"]
    command += ["recipe.updates=4", "recipe.batch_size=2", "probe.selection_words=1", "probe.reserve_words=1"]
    command += [f"cache_dir={cache_dir}", f"run_dir={tmp_path / RUN_NAME}"]
    with socket.create_server(("127.0.0.1", 0)) as fake_hub:
        environment = {**os.environ, **secrets, "HF_ENDPOINT": f"http://127.0.0.1:{fake_hub.getsockname()[1]}"}
        completed = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, check=True)
        while select.select([fake_hub], [], [], 0)[0]:  # the hub's client also sends requests that concern no model
            connection, _ = fake_hub.accept()
            with connection:
                request = connection.recv(200)
            assert b"/resolve/" not in request
            assert b"/api/models/" not in request
    files = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert any(path.suffix == ".wandb" for path in files)
    assert any(path.name == "report.html" for path in files)
    outputs = {**files, "console": completed.stdout + completed.stderr}
    for secret in secrets.values():
        assert [name for name, content in outputs.items() if secret.encode() in content] == []
