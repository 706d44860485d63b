"""Time tailtune and the stock libraries side by side, on the same weights, data and threads.

python experiments/speed/run.py --json FILE [--only NAME] [--accelerator cuda]
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from probe import time_probe
from sweep import time_sweep
from training_steps import time_full_step, time_row_step
from words import time_transcription
from workload import Workload

from tailtune.compute import Compute

BENCHMARKS: dict[str, Callable[[Workload], Mapping[str, Any]]] = {
    "row_step_fp32": partial(time_row_step, dtype=torch.float32),
    "row_step": time_row_step,
    "full_step": time_full_step,
    "probe": time_probe,
    "words": time_transcription,
    "sweep": time_sweep,
}


def format_result(name: str, result: Mapping[str, Any]) -> str:
    """Format a benchmark's three times in seconds, with each baseline's ratio to tailtune's time."""
    tailtune_seconds = result["ours"]
    stock_seconds = result["stock"]
    tuned_seconds = result["stock_tuned"]
    return (
        f"{name}: {tailtune_seconds:.3g} s; stock {stock_seconds:.3g} s ({stock_seconds / tailtune_seconds:.1f}×); "
        f"tuned {tuned_seconds:.3g} s ({tuned_seconds / tailtune_seconds:.1f}×)"
    )


def main() -> None:
    """Run the selected benchmarks, and rewrite the JSON file after each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path)
    parser.add_argument("--only", choices=BENCHMARKS)
    parser.add_argument("--accelerator", choices=("cpu", "cuda"), default="cpu")
    arguments = parser.parse_args()
    names = [arguments.only] if arguments.only else list(BENCHMARKS)
    results = {}
    with tempfile.TemporaryDirectory() as temporary_directory:
        workload = Workload(Path(temporary_directory), Compute.choose(arguments.accelerator))
        for name in names:
            results[name] = BENCHMARKS[name](workload)
            print(format_result(name, results[name]), flush=True)
            if arguments.json:
                arguments.json.write_text(json.dumps(results, indent=2) + "\n")


if __name__ == "__main__":
    main()
