"""Measure the wall time and peak memory of whole commands. Each group starts with an empty cache.

python experiments/speed/commands.py SPEECH [GROUP ...] [--size 0.1|1|10] [--dry]
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from itertools import islice
from math import ceil
from pathlib import Path

import pandas as pd

from tailtune.corpora.librispeech import read_librispeech

GROUPS = ("quick", "e2", "audit", "onset", "repair", "floor", "words", "ruler")
CLI_PROGRAM = "from tailtune.cli.main import main; main()"
KIB_PER_GIB = 2**20


def generate_commands(group: str, speech_directory: Path, size: float) -> Iterator[str]:
    """Yield the commands of `group`, with counts multiplied by `size`, and write their inputs in the working directory.

    Each command must finish before the next is requested, because later inputs depend on earlier outputs.
    """

    def scale_count(count: int) -> int:
        return ceil(count * size)

    test_directory = speech_directory / "LibriSpeech/test-clean"
    test_root = shlex.quote(str(test_directory))
    train_root = shlex.quote(str(speech_directory / "LibriSpeech/train-clean-5"))
    match group:
        case "quick":
            Path("plan.txt").write_text("A plan.\n" * scale_count(100))
            yield from ("train --help", "plan freeze plan.txt", "plan verify plan.txt", "evaluate task=missing_rows")
            yield f"evaluate task=items probe.screening_words={scale_count(20)}"
        case "e2":
            yield (
                f"train corpus.utterances={scale_count(480)} "
                f"intervention.counts=[0,{scale_count(10)},{scale_count(40)},{scale_count(160)}] "
                f"recipe.updates={scale_count(160)} probe.every={scale_count(40)} "
                f"probe.selection_words={scale_count(6)} probe.reserve_words={scale_count(12)} run_dir=run"
            )
            yield from ("report run --bundle run.zip", "export run voice --force")
        case "audit":
            yield f"evaluate probe.screening_words={scale_count(20)} run_dir=run"
            yield from ("report run", f"listening sheet run out --items {scale_count(60)}")
            pd.read_csv("out/sheet/answers.csv").assign(answer="table").to_csv("answers.csv", index=False)
            yield "listening score out/key.json answers.csv"
        case "onset":
            yield f"evaluate task=onset probe.screening_words={scale_count(20)}"
        case "repair":
            selection_word_count = min(max(scale_count(40), 7), 40)  # the gate needs at least 7 words
            reserve_word_count = min(scale_count(50), 50)
            yield (
                f"train experiment=e4_lost_rows recipe=repair corpus=librispeech corpus.root={train_root} "
                f"intervention.utterances={scale_count(40)} recipe.updates={scale_count(200)} "
                f"probe.every={scale_count(80)} "
                f"probe.selection_words={selection_word_count} probe.reserve_words={reserve_word_count}"
            )
        case "floor":
            utterances = read_librispeech(test_directory).utterances[: scale_count(200)]
            rows = [(utterance.audio, utterance.text, utterance.speaker) for utterance in utterances]
            pd.DataFrame(rows, columns=["audio", "text", "speaker"]).to_csv("table.csv", index=False)
            yield "evaluate task=floor corpus=table corpus.root=table.csv"
        case "words":
            yield f"evaluate task=words corpus=librispeech corpus.root={test_root} words.sentences={scale_count(100)}"
        case "ruler":
            yield f"ruler fit {train_root} head.safetensors --minutes {max(scale_count(16), 5)}"


def measure_command(command: str, is_dry_run: bool) -> tuple[float, float]:
    """Run a tailtune command in a subprocess, and return its wall time in seconds and its peak memory in GiB."""
    arguments = shlex.split(command)
    if command.startswith(("train", "evaluate")):
        arguments += ["cache_dir=cache", f"dry_run={is_dry_run}"]
    start_time = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", CLI_PROGRAM, *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"`tailtune {shlex.join(arguments)}` failed with exit code {os.waitstatus_to_exitcode(status)}.")
    return time.perf_counter() - start_time, usage.ru_maxrss / KIB_PER_GIB


def main() -> None:
    """Run each group in a temporary directory, and print one line per command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=lambda path: Path(path).resolve())
    parser.add_argument("groups", nargs="*", default=GROUPS)
    parser.add_argument("--size", type=float, default=1, help="multiplier of the usual counts")
    parser.add_argument("--dry", action="store_true", help="time each group's first command as a dry run")
    arguments = parser.parse_args()
    max_command_count = 1 if arguments.dry else None
    for group in arguments.groups:
        with tempfile.TemporaryDirectory() as temporary_directory, chdir(temporary_directory):
            for command in islice(generate_commands(group, arguments.speech, arguments.size), max_command_count):
                seconds, peak_gib = measure_command(command, arguments.dry)
                label = " ".join(command.split()[:2])[:24]
                print(f"{group} ×{arguments.size:g}, {label}: {seconds:.1f} s, {peak_gib:.2f} GiB", flush=True)


if __name__ == "__main__":
    main()
