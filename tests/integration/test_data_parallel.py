"""`train.py` with two processes, compared with one process."""

import sys

import numpy as np
import pandas as pd
import pytest

from helpers.coarse_ruler import CoarseHashRuler
from helpers.overrides import remove_overrides
from helpers.processes import CHECKOUT_DIRECTORY, run_process
from helpers.wandb_files import read_offline_runs
from tailtune.cli.main import main
from tailtune.compute import Compute
from tailtune.probing.carrier_phrases import load_carrier_phrases
from tailtune.probing.items import ProbeWordSelector
from tailtune.probing.scoring import Scorer
from tailtune.probing.trials import build_trials, score_trials
from tailtune.storage.cache import Cache
from tailtune.storage.run_directory import RunDirectory
from tailtune.voices.load import load_run

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def command(tiny_commands):
    overrides = ["intervention.letters=[m,f]", "intervention.counts=[0,3]", "probe.reserve_words=2"]
    overrides += [
        "recipe.batch_size=4",
        "recipe.row_lr=0.2",
        "ruler.wav2vec2._target_=helpers.coarse_ruler.CoarseHashRuler",
    ]
    return [*remove_overrides(tiny_commands["e2"], "logger", "cache_dir"), *overrides]


@pytest.fixture(scope="module")
def single_run(command, tmp_path_factory):
    directory = tmp_path_factory.mktemp("single")
    main([*command, "logger=none", f"cache_dir={directory}/cache", f"run_dir={directory}/run"])
    return RunDirectory(directory / "run")


@pytest.fixture(scope="module", params=["ddp_spawn", "ddp"])
def parallel_run(request, command, tmp_path_factory):
    """Train with two processes and an empty cache."""
    directory = tmp_path_factory.mktemp(request.param)
    trainer_overrides = ["trainer.devices=2", f"trainer.strategy={request.param}"]
    overrides = [*command[1:], *trainer_overrides, f"cache_dir={directory}/cache", f"run_dir={directory}/run"]
    process = run_process([sys.executable, CHECKOUT_DIRECTORY / "train.py", *overrides])
    assert process.returncode == 0, process.stderr
    return RunDirectory(directory / "run")


def test_two_processes_score_the_same_tokens_as_one(parallel_run, single_run):
    tokens = parallel_run.read_tokens()
    expected = single_run.read_tokens()
    pd.testing.assert_frame_equal(tokens.query("update == 0"), expected.query("update == 0"))
    assert len(tokens) == len(expected)


def test_two_processes_have_the_losses_and_update_counts_of_one(parallel_run, single_run):
    np.testing.assert_allclose(parallel_run.read_curves()["loss"], single_run.read_curves()["loss"], rtol=0.01)
    assert parallel_run.read_summary()["rows"]["f"]["updates"] == single_run.read_summary()["rows"]["f"]["updates"] > 0


def test_saved_weights_reproduce_the_final_scores(parallel_run, tiny_voice, tiny_inputs, tmp_path):
    words = (tiny_inputs / "words.txt").read_text().split()
    word_selector = ProbeWordSelector(words, "en-us", load_carrier_phrases("en-us"), tiny_voice.front_end)
    trials = build_trials(word_selector.select_for_letter("f", "f", {"reserve": 2}), 1, 0, "\ue001")
    scorer = Scorer([CoarseHashRuler()], "en-us", Compute.choose("cpu", "fp32"), Cache(tmp_path))
    expected = score_trials(load_run(parallel_run.path), trials, scorer)
    tokens = parallel_run.read_tokens().query("letter == 'f' and split == 'reserve' and spelling == 'new'")
    initial_tokens = tokens.query("update == 0")[expected.columns].reset_index(drop=True)
    final_tokens = tokens.query("update == 4")[expected.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(final_tokens, expected)
    assert initial_tokens["heard"].tolist() != expected["heard"].tolist()


def test_two_processes_log_each_update_once_to_one_wandb_run(parallel_run):
    (wandb_run,) = read_offline_runs(parallel_run.path)
    assert [row["update"] for row in wandb_run["history"] if "loss" in row] == [1, 2, 3, 4]
