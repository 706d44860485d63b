"""The logic of E2, on the tiny voice. `test_learning.py` has the claims about real weights."""

import random
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from lightning import Callback

from helpers.commands import read_kept_weights
from tailtune.errors import UserError
from tailtune.settings import Probe, Recipe, SecondSpelling
from tailtune.training.interventions import assign_arms, respell_utterances
from tailtune.training.self_spoken import SelfSpoken

pytestmark = pytest.mark.usefixtures("stub_figures")

DROPOUT_RECIPE = Recipe(updates=4, batch_size=2, dropout=0.1)
SOUNDS = {letter: letter for letter in "bmfp"}


class VoiceRecorder(Callback):
    def on_train_end(self, trainer, module):
        self.voice = module.voice


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def find_changed_modules(voice, pretrained_voice):
    """Return the names of the network's top-level modules that changed, ignoring the embedding table."""
    weights = voice.network.state_dict()
    return {
        name.split(".")[0]
        for name, pretrained_weight in pretrained_voice.network.state_dict().items()
        if ".emb." not in name and not torch.equal(weights[name], pretrained_weight)
    }


@pytest.fixture(scope="module")
def finished_run(run_tiny_e2, tmp_path_factory):
    return run_tiny_e2(tmp_path_factory.mktemp("run"), recipe=DROPOUT_RECIPE)


@pytest.fixture(scope="module")
def text_encoder_run(run_tiny_e2, tmp_path_factory):
    recipe = Recipe(name="row_lr", scope="text_encoder", lr=1e-4, updates=3, batch_size=4)
    return run_tiny_e2(tmp_path_factory.mktemp("run"), recipe=recipe)


@pytest.fixture(scope="module")
def utterances(word_selector):
    return SelfSpoken(40, 5).generate(word_selector, SOUNDS).utterances


def test_run_writes_documented_files(finished_run):
    for name in ("config.yaml", "tokens.parquet", "curves.csv", "curves.png", "report.html", "checkpoints", "audio"):
        assert (finished_run.run_dir / name).exists()


def test_frozen_weights_are_unchanged_under_weight_decay(run_tiny_e2, tiny_voice, tmp_path):
    recorder = VoiceRecorder()
    recipe = Recipe(updates=2, batch_size=4, weight_decay=0.5, row_weight_decay=0.5)
    result = run_tiny_e2(tmp_path, recipe=recipe, callbacks=[recorder])
    assert result["rows"]["m"]["displacement"] > 0
    assert find_changed_modules(recorder.voice, tiny_voice) == set()
    assert torch.equal(recorder.voice.table[: len(tiny_voice.table)], tiny_voice.table)


def test_text_encoder_scope_trains_and_saves_only_the_encoder(text_encoder_run, tiny_voice):
    assert find_changed_modules(text_encoder_run.load_voice(), tiny_voice) == {"text_encoder"}
    assert text_encoder_run["trained"]["scope"] == "text_encoder"
    assert list(text_encoder_run.curves.index) == [0, 1, 2, 3]


def test_voice_loaded_from_text_encoder_run_has_trained_rows(text_encoder_run):
    expected = read_kept_weights(text_encoder_run.run_dir)["rows"]
    np.testing.assert_array_equal(text_encoder_run.load_voice().get_rows(["\ue000"]), expected)


def test_tokens_do_not_depend_on_global_rng_state_or_cache(finished_run, run_tiny_e2, tmp_path):
    torch.manual_seed(99)
    np.random.seed(99)
    random.seed(99)
    result = run_tiny_e2(tmp_path / "run", recipe=DROPOUT_RECIPE, cache_dir=tmp_path / "empty cache")
    pd.testing.assert_frame_equal(result.tokens, finished_run.tokens)


def test_trained_rows_do_not_depend_on_probe_interval(finished_run, run_tiny_e2, tiny_inputs, tmp_path):
    probe = Probe(selection_words=1, reserve_words=1, every=3, word_list=tiny_inputs / "words.txt")
    run_tiny_e2(tmp_path, recipe=DROPOUT_RECIPE, probe=probe)
    np.testing.assert_array_equal(read_kept_weights(tmp_path)["rows"], read_kept_weights(finished_run.run_dir)["rows"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"intervention": SecondSpelling(letters=["m"], counts=[500])}, r"'m' \(U\+006D\) needs 500 and has 6"),
        ({"intervention": SecondSpelling(letters=["m"], counts=[4], symbols=["z"])}, r"already uses 'z' \(U\+007A\)"),
        ({"recipe": Recipe(name="repair")}, "is for experiment=e4"),
    ],
)
def test_invalid_settings_are_rejected_before_writing(overrides, message, run_tiny_e2, tmp_path):
    with pytest.raises(UserError, match=message):
        run_tiny_e2(tmp_path / "run", **overrides)
    assert not (tmp_path / "run").exists()


def test_repeating_a_finished_run_returns_its_result_and_writes_nothing(finished_run, run_tiny_e2):
    expected_files = read_files(finished_run.run_dir)
    assert run_tiny_e2(finished_run.run_dir, recipe=DROPOUT_RECIPE) == finished_run
    assert read_files(finished_run.run_dir) == expected_files


def test_run_with_another_seed_is_not_overwritten(finished_run, run_tiny_e2, tmp_path):
    run_directory = shutil.copytree(finished_run.run_dir, tmp_path / "run")
    expected_files = read_files(run_directory)
    with pytest.raises(UserError, match=r"another run .*seed was 0 and is 1"):
        run_tiny_e2(run_directory, recipe=DROPOUT_RECIPE, seed=1)
    assert read_files(run_directory) == expected_files


def test_directory_with_other_files_is_not_overwritten(run_tiny_e2, tmp_path):
    (tmp_path / "notes.txt").write_text("notes")
    with pytest.raises(UserError, match="is not a run"):
        run_tiny_e2(tmp_path)
    assert read_files(tmp_path) == {tmp_path / "notes.txt": b"notes"}


@given(counts=st.lists(st.integers(0, 30), min_size=4, max_size=4, unique=True), seed=st.integers(0, 99))
def test_respelling_matches_arm_counts_and_skips_probe_words(voice, utterances, counts, seed):
    probe_words = set(utterances[0].text.rstrip(".").split())
    arms = assign_arms(SecondSpelling(letters=list(SOUNDS), counts=counts), seed, SOUNDS, voice.front_end)
    symbol_ids = {arm.symbol: 900 + index for index, arm in enumerate(arms)}
    front_end = replace(voice.front_end, vocabulary={**voice.front_end.vocabulary, **symbol_ids})
    respellings = respell_utterances(utterances, arms, front_end, "en-us", probe_words, seed)
    sequences = [
        front_end.encode(utterance.text, respelling)
        for utterance, respelling in zip(utterances, respellings, strict=True)
    ]
    for arm in arms:
        assert sum(symbol_ids[arm.symbol] in token_ids for token_ids in sequences) == arm.count
    assert respellings[0] == ()
