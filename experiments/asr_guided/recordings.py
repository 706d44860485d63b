"""Finetune the default voice on another speaker's recordings, and write recordings.csv.

python experiments/asr_guided/recordings.py KATHLEEN [OVERRIDE ...]
"""

import sys
from pathlib import Path

import pandas as pd
from speakers import measure_distance

from tailtune import read_ljspeech
from tailtune.cli.main import main as run_command
from tailtune.storage.run_directory import RunDirectory

RUN = RunDirectory(Path("runs/asr_guided/recordings"))
OVERRIDES = ["experiment=finetune", "recipe=standard", "recipe.scope=whole", "recipe.updates=500", "corpus=ljspeech"]
# A quarter of the default batch, and fewer probes, so that one CPU core takes under an hour.
REDUCED_SIZES = [
    "recipe.batch_size=2",
    "recipe.discriminator_warmup=50",
    "probe.every=500",
    "probe.selection_words=3",
    "probe.reserve_words=6",
]


def main(corpus_directory: Path, overrides: list[str]) -> None:
    """Train, and compare each voice with the speaker's recordings of the gate's held-out sentences."""
    paths = [f"corpus.root={corpus_directory}", f"run_dir={RUN.path}"]
    run_command(["train", *OVERRIDES, *REDUCED_SIZES, "trainer.precision=fp32", "logger=none", *paths, *overrides])
    recordings = {utterance.text: utterance.audio for utterance in read_ljspeech(corpus_directory).utterances}
    rows = {}
    for state, scores in RUN.read_sentence_scores().groupby("state"):
        human_paths = [recordings[text] for text in scores["text"]]
        audio_paths = [RUN.audio_directory / f"{clip}.flac" for clip in scores["clip"]]
        rows[state] = {
            "speaker_distance": measure_distance(human_paths, human_paths if state == "human" else audio_paths),
            "phone_error": scores["errors"].sum() / scores["phones"].sum(),
            **scores[["seconds", "mos"]].mean(),
        }
    pd.DataFrame(rows).T.round(4).to_csv(Path(__file__).with_name("recordings.csv"), index_label="voice")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
