"""A word verifier run with disputed words and audio, from which a listening sheet can be written."""

import json

import numpy as np

from helpers.word_tokens import build_word_tokens
from tailtune.corpora.audio import write_audio
from tailtune.storage.run_directory import RunDirectory

CONTROL_WORDS = ["apple", "river", "candle", "garden", "window"]


def make_disputed_word_run(run_directory):
    """Write a run in which B and C miss "stile", and all recognizers miss the synthetic "phoebe".

    Human and synthetic clips differ in amplitude and sample rate.
    """
    sentences = []
    for word in CONTROL_WORDS:
        transcripts = f"my {word}/my {word}/my {word}"
        sentences.append((f"my {word}", transcripts, transcripts))
    sentences += [
        ("stile", "stile//", "stile//"),
        ("phoebe has a stile", "phoebe has a stile/has a stile/has a stile", "has a stile/has a stile/has a stile"),
    ]
    tokens = build_word_tokens(sentences)
    tokens["zipf"] = 9 - tokens["word"].str.len()
    tokens["clip"] = "clip-" + tokens["sentence"].astype(str) + tokens["candidate"].astype(str)
    run = RunDirectory(run_directory)
    for clip, candidate in tokens[["clip", "candidate"]].drop_duplicates().itertuples(index=False):
        audio = np.full(800, 0.1 + candidate / 2)
        write_audio(run.audio_directory / f"{clip}.flac", audio, 16000 + 8000 * candidate)
    run.write_tokens(tokens)
    run.write_summary({"status": "finished", "task": "words", "setup": {"language": "en-us"}})
    return run


def read_key_items(key_path):
    return json.loads(key_path.read_text())["items"]
