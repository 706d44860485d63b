"""Logged metrics, loggers, early stopping, and what Hydra receives."""

import re
import time
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hydra.experimental.callback import Callback as HydraCallback
from lightning import Callback
from lightning.pytorch.loggers import CSVLogger
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers.commands import assert_same_results, read_curves, read_summary, run_failing_command, run_until_killed
from helpers.fakes import StopAtUpdate
from helpers.scripted import ScriptedRuler, ScriptedVoice
from helpers.wandb_files import read_offline_runs
from tailtune.cli.main import main
from tailtune.presets import read_preset
from tailtune.settings import Probe, Recipe, SecondSpelling
from tailtune.storage.run_directory import RunDirectory
from tailtune.training.self_spoken import SelfSpoken

pytestmark = pytest.mark.usefixtures("stub_figures")


class ReturnValueRecorder(HydraCallback):
    def __init__(self, path):
        self.path = path

    def on_job_end(self, config, job_return, **_):
        with Path(self.path).open("a") as file:
            print(job_return.return_value, file=file)


class SlowCallback(Callback):
    def on_validation_start(self, *_):
        time.sleep(0.3)


class BrokenLogger(CSVLogger):
    def log_metrics(self, *_):
        raise ConnectionError("token abc123secret")


class MetricRecorder(StopAtUpdate):
    def on_fit_end(self, trainer, module):
        self.metrics = {name: float(value) for name, value in trainer.callback_metrics.items()}


def read_tensorboard_scalars(events):
    """Return the scalars of an `EventAccumulator`, with one column per tag, indexed by step."""
    columns = {}
    for tag in events.Tags()["scalars"]:
        scalars = events.Scalars(tag)
        columns[tag] = pd.Series([scalar.value for scalar in scalars], [scalar.step for scalar in scalars])
    return pd.DataFrame(columns)


@pytest.fixture(scope="module")
def run_scripted_e2(run_tiny_e2, tiny_voice):
    """Return a function that runs E2 with arms of 0, 4 and 6 utterances for m, f and n.

    Plain letters are always correct. A new symbol is wrong until its row moves, and then correct in 3 of 4 texts.
    """

    def run_e2(run_dir, reserve_words=1, **overrides):
        initial_rows = {}

        def is_pronounced(symbol, row, text):
            if symbol in tiny_voice.front_end.vocabulary:
                return True
            has_moved = not torch.equal(row, initial_rows.setdefault(symbol, row))
            return has_moved and zlib.crc32(text.encode()) % 4 > 0

        return run_tiny_e2(
            run_dir,
            voice=ScriptedVoice.create(tiny_voice, is_pronounced),
            rulers=[ScriptedRuler()],
            corpus=SelfSpoken(utterances=6, words=4),
            intervention=SecondSpelling(letters=["m", "f", "n"], counts=[0, 4, 6]),
            # The default word list, since wandb gets no audio of a user's words.
            probe=Probe(selection_words=2, reserve_words=reserve_words, every=2),
            **overrides,
        )

    return run_e2


@pytest.fixture(scope="module")
def scripted_run(run_scripted_e2, tmp_path_factory):
    return run_scripted_e2(tmp_path_factory.mktemp("runs") / "e2 é", logger={"mode": "auto"})


def test_selection_metrics_pool_the_trained_arms(scripted_run):
    tokens = scripted_run.tokens.query("split == 'selection' and arm > 0")
    accuracy = (tokens["outcome"] == "correct").groupby([tokens["update"], tokens["spelling"]]).mean().unstack()
    expected = {
        "selection/accuracy": accuracy["new"],
        "selection/gain": (accuracy["new"] - accuracy["new"][0]) / (accuracy["plain"][0] - accuracy["new"][0]),
        "selection/plain_drift": accuracy["plain"] - accuracy["plain"][0],
    }
    logged = scripted_run.curves[list(expected)].dropna()
    np.testing.assert_allclose(logged, pd.DataFrame(expected))
    assert scripted_run["selection"]["gain"] == logged["selection/gain"].iloc[-1]
    assert 0 < scripted_run["selection"]["gain"] < 1


def test_offline_wandb_run_has_curves_audio_and_config(scripted_run):
    (wandb_run,) = read_offline_runs(scripted_run.run_dir)
    logged = pd.DataFrame([row for row in wandb_run["history"] if "arm_4/accuracy" in row]).set_index("update")
    columns = ["arm_4/accuracy", "arm_4/gap", "arm_4/gap_closed", "letter_f/floor_distance"]
    assert list(logged.index) == [0, 2, 4]
    np.testing.assert_allclose(logged[columns], scripted_run.curves[columns].dropna())
    assert any(name.startswith("audio") for row in wandb_run["history"] for name in row)
    assert wandb_run["exit"] == 0
    assert wandb_run["config"]["recipe"]["updates"] == 4


def test_early_stopping_on_gain_still_evaluates_and_reports(run_scripted_e2, tmp_path, caplog):
    caplog.set_level("INFO", "tailtune")
    early_stopping = {**read_preset("callbacks/early_stopping")["early_stopping"], "patience": 1}
    result = run_scripted_e2(tmp_path, recipe=Recipe(batch_size=4), callbacks=[early_stopping])
    assert "stopped early, at update 4 of 160" in caplog.text
    assert set(result.tokens.query("split == 'reserve'")["update"]) == {0, 4}
    assert result.updates == 4
    assert result.arms[0].gain.value == 0
    assert result.report_path.exists()


@pytest.mark.slow
@pytest.mark.parametrize("task", ["e2", "e4"])
def test_run_stopped_between_probes_equals_a_shorter_run(task, tiny_commands, tmp_path):
    stop = ["+callbacks.stop._target_=helpers.fakes.StopAtUpdate", "callbacks.stop.update=3", "recipe.updates=9"]
    command = [*tiny_commands[task], *stop, f"run_dir={tmp_path}/stopped"]
    main(command)
    stopped = RunDirectory(tmp_path / "stopped")
    stopped.write_summary({**stopped.read_summary(), "status": "running"})  # as if killed during the report
    main(command)
    main([*tiny_commands[task], "recipe.updates=3", f"run_dir={tmp_path}/short"])
    pd.testing.assert_frame_equal(stopped.read_tokens(), RunDirectory(tmp_path / "short").read_tokens())
    pd.testing.assert_frame_equal(stopped.read_curves(), RunDirectory(tmp_path / "short").read_curves())


@pytest.mark.slow
def test_callback_metrics_do_not_depend_on_reserve_words(run_scripted_e2, tmp_path):
    def record_metrics(reserve_words):
        recorder = MetricRecorder(2)
        run_scripted_e2(tmp_path / str(reserve_words), reserve_words, callbacks=[recorder])
        return recorder.metrics

    expected = record_metrics(reserve_words=1)
    actual = record_metrics(reserve_words=3)
    assert expected["selection/gain"] > 0
    assert not any("reserve" in name for name in expected)
    names = [name for name in expected if "accuracy" in name or "gain" in name]
    np.testing.assert_array_equal([actual[name] for name in names], [expected[name] for name in names])


@pytest.mark.parametrize(("monitor", "message"), [("reserve/gain", "never logged"), ("selection/gane", "is undefined")])
def test_cli_rejects_monitor_that_is_not_logged(monitor, message, tiny_commands, tmp_path, capsys):
    overrides = ["callbacks=early_stopping", f"callbacks.early_stopping.monitor={monitor}", f"run_dir={tmp_path}"]
    assert message in run_failing_command([*tiny_commands["e2"], *overrides], capsys)


@pytest.mark.slow
def test_all_loggers_have_same_curves_after_resume(tiny_commands, tmp_path):
    command = [*tiny_commands["e2"], "+callbacks.kill._target_=helpers.fakes.KillOnRequest"]
    main([*command, f"run_dir={tmp_path}/uninterrupted"])
    command += ["logger=[wandb,tensorboard,csv]", f"run_dir={tmp_path}/run"]
    run_until_killed(command, update=4)
    main(command)
    assert_same_results(tmp_path / "run", tmp_path / "uninterrupted")
    expected = read_curves(tmp_path / "run").dropna(axis=1, how="all")
    events = EventAccumulator(str(tmp_path / "run" / "tensorboard")).Reload()
    (wandb_run,) = read_offline_runs(tmp_path / "run")
    tables = [
        read_tensorboard_scalars(events),
        pd.DataFrame(wandb_run["history"]).groupby("update").first(),
        pd.read_csv(tmp_path / "run" / "csv" / "metrics.csv").groupby("step").first(),
    ]
    assert set(events.Tags()["scalars"]) == set(expected)
    assert events.Tags()["audio"]
    for table in tables:
        np.testing.assert_allclose(table[expected.columns].astype(float), expected, rtol=1e-6, atol=1e-7)


def test_logger_failure_does_not_stop_training(tiny_commands, tmp_path, capsys):
    main([*tiny_commands["e2"], "logger=csv", f"logger.csv._target_={__name__}.BrokenLogger", f"run_dir={tmp_path}"])
    errors = capsys.readouterr().err
    assert errors.count("BrokenLogger failed (ConnectionError)") == 1
    assert "abc123secret" not in errors
    assert len(read_curves(tmp_path)) == 5
    assert not (tmp_path / "wandb").exists()


@pytest.mark.slow
def test_evaluation_logs_its_results_to_a_logger(tiny_commands, tmp_path):
    main([*tiny_commands["letters"], "logger=csv", f"run_dir={tmp_path}"])
    assert pd.read_csv(tmp_path / "csv" / "metrics.csv")["cells"].item() == read_summary(tmp_path)["cells"]


@pytest.mark.slow
def test_hydra_callback_receives_each_jobs_objective(tiny_commands, tmp_path):
    command = [*tiny_commands["e2"], "-m", "seed=0,1", f"run_dir={tmp_path}/sweep"]
    command += [f"+hydra.callbacks.recorder._target_={__name__}.ReturnValueRecorder"]
    for metric in ("selection/accuracy", "loss"):  # the second sweep finds its jobs finished
        main([*command, f"+hydra.callbacks.recorder.path={tmp_path}/values", f"optimized_metric={metric}"])
    curves = [read_curves(tmp_path / "sweep" / f"seed-{seed}") for seed in (0, 1)]
    expected = [table.loc[4, metric] for metric in ("selection/accuracy", "loss") for table in curves]
    np.testing.assert_array_equal(np.loadtxt(tmp_path / "values"), expected)


@pytest.mark.slow
def test_redirected_output_and_log_file_get_progress_lines(tiny_commands, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tailtune.progress.PROGRESS_INTERVAL_SECONDS", 0.05)
    main([*tiny_commands["e2"], f"+callbacks.slow._target_={__name__}.SlowCallback", f"run_dir={tmp_path}"])
    for text in (capsys.readouterr().err, (tmp_path / "run.log").read_text()):
        assert re.search(r"Training: 2/4, loss -?\d\S*, 0:00:\d\d left", text)
