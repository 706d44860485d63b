"""Build finished runs with chosen outcomes from the runs in `stored/1/`, without a model."""

import shutil
from itertools import product
from pathlib import Path

import pandas as pd

from tailtune.storage.run_directory import RunDirectory

STORED_DIRECTORY = Path(__file__).parents[1] / "stored" / "1"


def copy_run(name, run_directory):
    """Copy the run `stored/1/<name>` to `run_directory`."""
    return RunDirectory(shutil.copytree(STORED_DIRECTORY / name, run_directory))


def build_tokens(conditions, letters, word_count, is_correct):
    """Return probe tokens for each condition. `is_correct` maps a row, with its word `index`, to the outcome."""
    template = RunDirectory(STORED_DIRECTORY / "e2").read_tokens().iloc[0].to_dict()
    rows = []
    for condition, letter, index, frame in product(conditions, letters, range(word_count), ["opening", "inside"]):
        word = f"{letter}{condition['split']}{index}"
        row = {**template, **condition, "letter": letter, "word": word, "frame": frame}
        rows.append({**row, "outcome": "correct" if is_correct({**row, "index": index}) else "deleted"})
    return pd.DataFrame(rows)


def build_e2_tokens(is_correct, letters="m", word_count=12):
    """Return tokens of both splits and spellings, at updates 0 and 4."""
    conditions = [
        {"split": split, "update": update, "spelling": spelling}
        for split, update, spelling in product(["selection", "reserve"], [0, 4], ["plain", "new"])
    ]
    return build_tokens(conditions, letters, word_count, is_correct)


def make_e2_run(run_directory, is_correct, letters="m", word_count=12, seed=0, **recipe):
    """Write a finished E2 run with the outcomes of `is_correct`. `recipe` overrides the recorded recipe."""
    run = copy_run("e2", run_directory)
    summary = run.read_summary()
    summary["setup"]["seed"] = seed
    summary["setup"]["recipe"] |= recipe
    run.write_summary(summary)
    run.write_tokens(build_e2_tokens(is_correct, letters, word_count))
    return run


def make_e4_run(run_directory, is_correct, kept_rows, word_count=12):
    """Write a finished E4 run. `kept_rows` maps each trained letter to the gate's decision; s and t are untouched."""
    run = copy_run("e2", run_directory)
    summary = run.read_summary()
    summary["task"] = "e4"
    summary["setup"]["intervention"] = {"name": "lost_rows", "letters": list(kept_rows), "symbols": [], "gate": True}
    summary["sounds"] = {letter: [letter] for letter in kept_rows}
    rows = {letter: {"kept": kind, "accuracy": {"start": 0.0}, "p": {}} for letter, kind in kept_rows.items()}
    summary["gate"] = {"rows": rows, "fault": None}
    run.write_summary(summary)
    conditions = [{"split": "reserve", "state": state} for state in ["released", "start", "trained", "kept"]]
    tokens = build_tokens(conditions, [*kept_rows, "s", "t"], word_count, is_correct)
    run.write_tokens(tokens.assign(target=tokens["letter"].isin(list(kept_rows))))
    return run


def is_correct_when_healthy(row):
    """Return True for plain letters, and for new symbols after training."""
    return row["spelling"] == "plain" or row["update"] > 0


def is_correct_when_ruined(row):
    """Return True only for plain letters before training, so that the gap closes with zero gain."""
    return row["spelling"] == "plain" and row["update"] == 0


def is_correct_when_untrained(row):
    """Return True for plain letters only: training has no effect."""
    return row["spelling"] == "plain"


def make_evaluation_run(run_directory, task, tokens, voice_name="voice", **results):
    """Write a finished `letters` or `onset` run with `tokens`, and with `results` in its summary."""
    run = copy_run("e2", run_directory)
    summary = run.read_summary()
    summary["setup"]["voice"]["name"] = voice_name
    summary["setup"]["cut"] = "durations"
    run.write_summary({**summary, "task": task, **results})
    run.write_tokens(tokens)
    return run


def make_recipe_sweep(sweep_directory):
    """Write four seeds of a recipe that learns the new symbols, and four of one with `row_lr=1e-4` that does not."""
    for seed in range(4):
        make_e2_run(sweep_directory / f"fast #{seed}", is_correct_when_healthy, "fm", 6, seed)
        make_e2_run(sweep_directory / f"slow-{seed}", is_correct_when_untrained, "fm", 6, seed, row_lr=1e-4)
    return sweep_directory
