"""Training, resuming and exporting for every voice format. All but the Piper ONNX voice are small and random."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import torch

from helpers import upstream
from helpers.checkpoints import crash_after_checkpoint
from helpers.voice_checks import NEW_SYMBOL, disable_noise, synthesize_text
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.settings import Recipe
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.export import export_run
from tailtune.training.self_spoken import SelfSpoken
from tailtune.voices.load import load_run, load_voice


class VoiceFormat(NamedTuple):
    save_voice: Callable
    synthesize_upstream: Callable
    text: str


@dataclass
class FinishedRun:
    format_name: str
    recipe_name: str
    load_options: dict
    pretrained_weights: dict
    train_voice: Callable  # takes a run directory
    directory: Path
    summary: dict


CHARACTER_TEXT = f"Kick Dr. Ann's {NEW_SYMBOL}ilk back"
PHONEME_TEXT = f"[[ðə {NEW_SYMBOL}ˈɪlk]]"
FORMATS = {
    "piper_onnx": VoiceFormat(lambda _: {}, upstream.synthesize_piper, PHONEME_TEXT),  # the default voice
    "piper_checkpoint": VoiceFormat(upstream.save_piper_checkpoint, upstream.synthesize_piper_checkpoint, PHONEME_TEXT),
    "mms": VoiceFormat(upstream.save_mms, upstream.synthesize_mms, CHARACTER_TEXT),
    "coqui": VoiceFormat(
        partial(upstream.save_coqui, speakers=["ann", "bo"]), upstream.synthesize_coqui, CHARACTER_TEXT
    ),
    "f5": VoiceFormat(upstream.save_f5, upstream.synthesize_f5, CHARACTER_TEXT),
}
RECIPES = {
    "rows": {},
    "text_encoder": {"name": "standard", "scope": "text_encoder", "lr": 1e-3, "row_lr": None},
    "whole": {"name": "row_lr", "scope": "whole", "lr": 1e-3, "discriminator_warmup": 1},
    "lora": {"name": "lora", "lr": 1e-3},
    "patterns": {"name": "row_lr", "scope": ("*transformer_blocks.*.attn",), "lr": 1e-3},
}
CASES = [
    ("mms", "rows"),
    pytest.param(("piper_checkpoint", "whole"), marks=pytest.mark.slow),
    pytest.param(("mms", "whole"), marks=pytest.mark.slow),
    pytest.param(("coqui", "whole"), marks=pytest.mark.slow),
    pytest.param(("piper_onnx", "rows"), marks=pytest.mark.slow),
    *(("f5", recipe_name) for recipe_name in RECIPES),
]


@pytest.fixture(scope="module")
def runs_by_case():
    """Cache the runs of `finished_run`, which cannot be module-scoped because `small_discriminator` is not."""
    runs = {}
    yield runs
    for run in runs.values():
        shutil.rmtree(run.directory.parent)


@pytest.fixture(params=CASES, ids="-".join)
def finished_run(request, runs_by_case, run_tiny_e2, tiny_inputs, small_discriminator, tmp_path_factory):
    if request.param in runs_by_case:
        return runs_by_case[request.param]
    format_name, recipe_name = request.param
    case_directory = tmp_path_factory.mktemp("contract")
    (case_directory / "source").mkdir()
    load_options = FORMATS[format_name].save_voice(case_directory / "source")
    pretrained = load_voice(**load_options)
    is_self_spoken = format_name == "piper_onnx" or recipe_name == "text_encoder"
    train_voice = partial(
        run_tiny_e2,
        voice=pretrained,
        corpus=SelfSpoken(utterances=6, words=2) if is_self_spoken else read_ljspeech(tiny_inputs / "corpus"),
        recipe=Recipe(updates=3, batch_size=2, **RECIPES[recipe_name]),
        trainer={"accelerator": "cpu", "checkpoint_every": 1},
    )
    summary = train_voice(case_directory / "run")
    runs_by_case[request.param] = FinishedRun(
        format_name, recipe_name, load_options, pretrained.get_weights(), train_voice, case_directory / "run", summary
    )
    return runs_by_case[request.param]


def test_training_updates_new_row(finished_run):
    assert finished_run.summary["rows"]["m"]["displacement"] > 0
    assert finished_run.summary["trained"]["weights"] > 0


def test_only_rows_recipe_leaves_other_weights_unchanged(finished_run):
    trained = load_run(finished_run.directory)
    trained_weights = trained.get_weights()
    changed_names = [
        name
        for name, weight in finished_run.pretrained_weights.items()
        if not torch.equal(weight, trained_weights[name])
    ]
    is_only_table_changed = changed_names == [f"{trained.EMBEDDING}.weight"]
    assert is_only_table_changed == (finished_run.recipe_name == "rows")


def test_resumed_run_equals_uninterrupted_run(finished_run):
    resumed_directory = finished_run.directory.with_name("resumed")
    with crash_after_checkpoint(1):
        finished_run.train_voice(resumed_directory)
    finished_run.train_voice(resumed_directory)
    expected_weights = load_run(finished_run.directory).get_weights()
    torch.testing.assert_close(load_run(resumed_directory).get_weights(), expected_weights, rtol=0, atol=0)
    expected_tokens = RunDirectory(finished_run.directory).read_tokens()
    pd.testing.assert_frame_equal(RunDirectory(resumed_directory).read_tokens(), expected_tokens)


def test_export_synthesizes_identically_in_upstream_library(finished_run):
    _, synthesize_upstream, text = FORMATS[finished_run.format_name]
    export_directory = finished_run.directory.with_name("export")
    model_path = export_run(finished_run.directory, export_directory, force=True)  # the scores are random
    load_options = {**finished_run.load_options, "source": export_directory}
    load_options.pop("base", None)  # an F5-TTS export records it
    exported = load_voice(**load_options)
    with torch.no_grad():
        expected_ids, expected_audio = synthesize_upstream(model_path, text, exported)
    assert exported.front_end.encode(text) == expected_ids
    assert exported.front_end.vocabulary[NEW_SYMBOL] in expected_ids
    assert expected_audio.std() > 1e-3
    tolerance = 1e-3 * float(expected_audio.abs().max()) + 1e-5
    for voice in (load_run(finished_run.directory), exported):
        np.testing.assert_allclose(synthesize_text(disable_noise(voice), text), expected_audio, atol=tolerance)


@pytest.mark.parametrize(
    ("save_voice", "synthesize_upstream"),
    [
        (partial(upstream.save_mms, num_speakers=3, speaker_embedding_size=8), upstream.synthesize_mms),
        (partial(upstream.save_mms, use_stochastic_duration_prediction=False), upstream.synthesize_mms),
        (partial(upstream.save_coqui, characters="graphemes", use_sdp=False), upstream.synthesize_coqui),
    ],
    ids=["mms_multi_speaker", "mms_deterministic_durations", "coqui_graphemes"],
)
def test_architecture_variant_matches_upstream_after_export(save_voice, synthesize_upstream, tmp_path):
    voice = disable_noise(load_voice(**save_voice(tmp_path / "source")))
    voice.set_rows({NEW_SYMBOL: voice.get_rows(["m"])[0], "k": voice.get_rows(["t"])[0]})
    with torch.no_grad():
        expected_ids, expected_audio = synthesize_upstream(voice.export(tmp_path / "export"), CHARACTER_TEXT, voice)
    assert voice.front_end.encode(CHARACTER_TEXT) == expected_ids
    np.testing.assert_allclose(synthesize_text(voice, CHARACTER_TEXT), expected_audio, atol=1e-4)
