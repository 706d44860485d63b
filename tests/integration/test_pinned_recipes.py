"""The released recipes give the rows, losses and token tables in `pinned_recipes.json`.

To accept a deliberate change, run this file with `TAILTUNE_UPDATE_PINNED=1`.
"""

import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from helpers.commands import read_curves, read_kept_weights
from tailtune.cli.main import main

PINNED_PATH = Path(__file__).with_name("pinned_recipes.json")
TOKEN_COLUMNS = ["update", "split", "spelling", "text", "letter", "seed", "expected"]
TINY_CASES = {
    "rows": ["e2", "recipe.dropout=0.1", "recipe.warmup=2", "recipe.schedule=cosine"],
    "standard": ["e2", "recipe=standard", "recipe.schedule=linear"],
    "row_lr": ["e2_recordings", "recipe=row_lr"],
    "whole": ["e2_recordings", "recipe=row_lr", "recipe.scope=whole", "recipe.discriminator_warmup=2"],
    "repair": ["e4", "recipe=repair", "recipe.critic=null", "intervention.gate=false", "probe.selection_words=1"],
}


def assert_matches_pinned(name, run_directory, token_columns):
    tokens = pd.read_parquet(run_directory / "tokens.parquet").query("letter == 'm'")
    losses = read_curves(run_directory).filter(regex="^(loss|row_lr)").dropna(how="all")
    actual = {
        "rows": read_kept_weights(run_directory)["rows"][0, :16].tolist(),
        "curves": losses.to_dict("list"),
        "tokens": tokens[token_columns].to_csv(index=False, header=False).splitlines(),
    }
    pinned = json.loads(PINNED_PATH.read_text(encoding="utf-8"))
    if os.environ.get("TAILTUNE_UPDATE_PINNED"):
        PINNED_PATH.write_text(json.dumps({**pinned, name: actual}, indent=1, ensure_ascii=False) + "\n", "utf-8")
        pytest.skip("The pinned results were rewritten.")
    # Processors differ in their last bits.
    np.testing.assert_allclose(actual["rows"], pinned[name]["rows"], atol=2e-4)
    pd.testing.assert_frame_equal(pd.DataFrame(actual["curves"]), pd.DataFrame(pinned[name]["curves"]), rtol=2e-3)
    assert actual["tokens"] == pinned[name]["tokens"]


@pytest.mark.parametrize("name", TINY_CASES)
def test_recipe_on_tiny_voice_matches_pinned_results(name, tiny_commands, small_discriminator, tmp_path):
    task, *overrides = TINY_CASES[name]
    main([*tiny_commands[task], *overrides, f"run_dir={tmp_path}"])
    assert_matches_pinned(name, tmp_path, TOKEN_COLUMNS)


def test_default_recipe_on_real_weights_matches_pinned_results(cache_dir, tmp_path):
    overrides = ["intervention.letters=[m]", "intervention.counts=[8]", "corpus.utterances=8", "corpus.words=3"]
    overrides += ["recipe.updates=6", "recipe.batch_size=2", "probe.selection_words=1", "probe.reserve_words=1"]
    overrides += ["trainer.accelerator=cpu", "trainer.precision=fp32", "logger=none"]
    main(["train", *overrides, f"cache_dir={cache_dir}", f"run_dir={tmp_path}"])
    assert_matches_pinned("real_weights", tmp_path, [*TOKEN_COLUMNS, "outcome"])
