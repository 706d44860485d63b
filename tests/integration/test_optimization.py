"""Optimizers, schedulers and Trainer flags from the command line."""

import math
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from helpers.commands import (
    assert_same_results,
    read_curves,
    read_kept_weights,
    read_summary,
    run_failing_command,
    run_until_killed,
)
from tailtune.cli.main import main
from tailtune.reporting.report import report
from tailtune.storage.run_directory import RunDirectory

# Every utterance has the new symbol, so that every update moves its row.
EVERY_UTTERANCE = ["intervention.counts=[6]"]
WHOLE_SCOPE = ["recipe=row_lr", "recipe.scope=whole", "recipe.discriminator_warmup=1"]
CLIPPED_SGD = ["optimizer=sgd", "recipe.row_lr=1", "trainer.gradient_clip_val=0.001"]


@pytest.fixture
def train(tiny_commands, tmp_path):
    """Return a function that trains the tiny voice with overrides, and returns the run directory."""

    def run_training(*overrides, task="e2", name="run"):
        main([*tiny_commands[task], *EVERY_UTTERANCE, *overrides, f"run_dir={tmp_path / name}"])
        return tmp_path / name

    return run_training


@pytest.mark.slow
@pytest.mark.parametrize(
    "overrides",
    [
        ["optimizer=sgd", "optimizer.momentum=0.9"],
        ["scheduler=step", "scheduler.step_size=1"],
        ["scheduler=plateau", "scheduler.monitor=loss", "scheduler.threshold=10"],
        ["trainer.gradient_clip_val=0.01", "trainer.accumulate_grad_batches=2", "recipe.dropout=0.1"],
        ["recipe=lora", "recipe.lr=0.01"],
    ],
    ids=["momentum", "scheduler", "plateau", "accumulation", "lora"],
)
def test_run_resumed_after_sigkill_matches_uninterrupted_run(overrides, train, tiny_commands, tmp_path, capsys):
    # The checkpoint of update 3 lies inside an epoch, and that of update 4 at its end.
    overrides = [*overrides, "recipe.updates=7", "+callbacks.kill._target_=helpers.fakes.KillOnRequest"]
    command = [*tiny_commands["e2"], *EVERY_UTTERANCE, *overrides, f"run_dir={tmp_path}/killed"]
    run_until_killed([*command, "trainer.checkpoint_every=3"], update=5)
    run_until_killed([*command, "trainer.checkpoint_every=4"], update=6)
    main(command)
    assert "Resuming" in capsys.readouterr().err
    assert_same_results(tmp_path / "killed", train(*overrides))


@pytest.mark.slow
def test_adversarial_run_with_accumulation_and_scheduler_resumes(train, small_discriminator, tmp_path, monkeypatch):
    overrides = [*WHOLE_SCOPE, "trainer.accumulate_grad_batches=2", "trainer.gradient_clip_val=1", "scheduler=cosine"]
    overrides += ["recipe.updates=3", "intervention.counts=[4]"]
    write_tokens = RunDirectory.write_tokens

    def copy_then_write(directory, tokens):
        if tokens["update"].max() == 3 and not (tmp_path / "killed").exists():
            shutil.copytree(directory.path, tmp_path / "killed")
        write_tokens(directory, tokens)

    monkeypatch.setattr(RunDirectory, "write_tokens", copy_then_write)
    uninterrupted = train(*overrides, task="e2_recordings")
    assert_same_results(train(*overrides, task="e2_recordings", name="killed"), uninterrupted)
    np.testing.assert_allclose(read_curves(uninterrupted).loc[1:, "row_lr"], [0.01, 0.0075, 0.0025])


@pytest.mark.parametrize("task", ["e2", pytest.param("e2_recordings", marks=pytest.mark.slow)])
def test_clipping_bounds_an_sgd_step(task, train, small_discriminator):
    overrides = [*WHOLE_SCOPE, "intervention.counts=[4]", "recipe.batch_size=6"] if task == "e2_recordings" else []
    run_directory = train(
        *overrides, *CLIPPED_SGD, "trainer.gradient_clip_algorithm=value", "recipe.updates=1", task=task
    )
    width = read_kept_weights(run_directory)["rows"].shape[1]
    assert 0.7 < read_curves(run_directory).loc[1, "row_m/displacement"] / (0.001 * math.sqrt(width)) < 1.001


def test_accumulated_batches_equal_one_larger_batch(train):
    common_overrides = ["optimizer=sgd", "recipe.updates=2"]
    large = train(*common_overrides, "recipe.batch_size=6", name="large")
    accumulated = train(
        *common_overrides, "recipe.batch_size=3", "trainer.accumulate_grad_batches=2", name="accumulated"
    )
    assert read_summary(accumulated)["rows"]["m"]["updates"] == 2
    # Each batch is divided by its own frame count, so the two differ a little.
    columns = ["loss", "row_m/displacement"]
    expected = read_curves(large).loc[1:, columns]
    np.testing.assert_allclose(read_curves(accumulated).loc[1:, columns], expected, rtol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "multipliers"),
    [
        (["recipe.warmup=2"], [0.5, 1, 1, 1]),
        (["recipe.schedule=linear"], [1, 0.75, 0.5, 0.25]),
        (["recipe.warmup=1", "recipe.schedule=cosine"], [1, 1, 0.75, 0.25]),
        (
            ["scheduler._target_=torch.optim.lr_scheduler.MultiStepLR", "scheduler.milestones=[1,3]"],
            [1, 0.1, 0.1, 0.01],
        ),
        (
            ["scheduler=plateau", "scheduler.monitor=row_m/updates", "scheduler.mode=min", "probe.every=1"],
            [1, 1, 0.5, 0.25],
        ),
    ],
)
def test_run_logs_scheduled_learning_rates(overrides, multipliers, train):
    np.testing.assert_allclose(read_curves(train(*overrides)).loc[1:, "row_lr"], 0.01 * np.array(multipliers))


@pytest.mark.slow
def test_config_records_the_voices_optimizer_defaults(train):
    optimizer = yaml.safe_load((train() / "config.yaml").read_text())["optimizer"]
    assert optimizer["betas"] == [0.8, 0.99]
    assert optimizer["eps"] == 1e-9


@pytest.mark.slow
def test_run_directory_rejects_changed_hyperparameter(train, tiny_commands, capsys):
    run_directory = train()
    for override in ("optimizer.betas=[0.5,0.5]", "recipe.objectives.kl.weight=2", "trainer.gradient_clip_val=1"):
        command = [*tiny_commands["e2"], *EVERY_UTTERANCE, override, f"run_dir={run_directory}"]
        config_key = override.partition("=")[0]
        assert f"{config_key} was" in run_failing_command(command, capsys)


@pytest.mark.slow
def test_objective_weight_scales_the_first_loss_under_any_optimizer(train):
    baseline = train()
    doubled = train("recipe.objectives.kl.weight=2", "optimizer._target_=torch.optim.NAdam", name="doubled")
    assert read_curves(doubled).loc[1, "loss"] == pytest.approx(2 * read_curves(baseline).loc[1, "loss"])


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("trainer.max_steps=5", "trainer.max_steps is not supported: recipe.updates"),
        ("+trainer.val_check_interval=5", "trainer.val_check_interval is not supported"),
        ("trainer.gradient_clip=1", "the closest is trainer.gradient_clip_val"),
        ("trainer.accumulate_grad_batches=0", "trainer.accumulate_grad_batches is 0"),
        ("trainer.gradient_clip_algorithm=max", "gradient_clip_algorithm"),
        ("optimizer.momentum=0.9", "There is no setting optimizer.momentum"),
        ("optimizer.lr=0.1", "Use recipe.lr or recipe.row_lr"),
        ("optimizer.eps=-1", "optimizer: Invalid epsilon"),
        ("optimizer._target_=torch.optim.Nothing", "optimizer._target_: cannot import torch.optim.Nothing"),
        ("scheduler._target_=torch.optim.lr_scheduler.StepLR", "missing a required argument: 'step_size'"),
        ("recipe.objectives.mel.weight=1", "recipe.objectives.mel would do nothing"),
        ("recipe.objectives.kl.weight=-1", "recipe.objectives.kl.weight is -1"),
        ("~recipe.objectives.kl", "No objective of recipe=rows can train text_encoder"),
        ("+recipe.module._target_=lightning.LightningModule", "must be a subclass of tailtune.FinetuningModule"),
        ("+callbacks.mine._target_=pathlib.Path", "callbacks.mine is a PosixPath"),
        ("optimized_metric=reserve/gain", "would tune on the test split"),
    ],
)
def test_cli_rejects_invalid_setting_before_writing(override, message, tiny_commands, tmp_path, capsys):
    assert message in run_failing_command([*tiny_commands["e2"], override, f"run_dir={tmp_path}/run"], capsys)
    assert not (tmp_path / "run").exists()


def test_fast_dev_run_with_profiler_trains_briefly_and_reports(train, capsys):
    run_directory = train(
        "trainer.fast_dev_run=2", "trainer.profiler=simple", "recipe.updates=1000", "probe.reserve_words=3"
    )
    assert list(read_curves(run_directory).index) == [0, 1, 2]
    assert read_summary(run_directory)["arms"]["6"]["words"] == 1
    assert "run_training_batch" in (run_directory / "fit-profile.txt").read_text()
    assert "run_training_batch" in capsys.readouterr().err


def test_repair_without_a_critic_rejects_several_devices(tiny_commands, tmp_path, capsys):
    overrides = ["recipe=repair", "recipe.critic=null", "trainer.devices=2", f"run_dir={tmp_path}/run"]
    assert "recipe=repair runs on one device" in run_failing_command([*tiny_commands["e4"], *overrides], capsys)


@pytest.mark.slow
def test_report_separates_runs_with_different_utterances_per_update(train, tmp_path):
    train(name="plain")
    train("trainer.accumulate_grad_batches=2", name="accumulated")
    notes = [section.notes[0] for section in report(tmp_path) if section.title.startswith("E2")]
    assert sorted(note.partition(" from")[0] for note in notes) == [
        f"4 updates of {size} utterances" for size in (2, 4)
    ]


@pytest.mark.slow
def test_two_nodes_on_loopback_match_rows_of_one_process(train, tiny_commands, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    environment = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port), "PYTHONPATH": str(Path(__file__).parents[1])}
    command = [Path(sys.executable).with_name("tailtune"), *tiny_commands["e2"], *EVERY_UTTERANCE, *CLIPPED_SGD]
    command += ["trainer.num_nodes=2", "trainer.strategy=ddp", f"run_dir={tmp_path}/nodes"]
    nodes = [subprocess.Popen(command, env={**os.environ, **environment, "NODE_RANK": rank}) for rank in "01"]
    try:
        assert [node.wait(timeout=300) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.kill()
    expected = read_kept_weights(train(*CLIPPED_SGD))["rows"]
    np.testing.assert_allclose(read_kept_weights(tmp_path / "nodes")["rows"], expected, atol=1e-6)
