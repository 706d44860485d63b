"""Benchmark of a sweep over four learning rates, each with 160 updates and four probes."""

import contextlib
import io
from functools import partial

from stock import StockBaseline
from timing import measure_seconds
from workload import BATCH_SIZE, Workload

from tailtune.settings import Job, Probe, Recipe
from tailtune.tasks.e2 import train_e2
from tailtune.training.self_spoken import SelfSpoken

LEARNING_RATES = (1e-3, 3e-3, 1e-2, 3e-2)
PROBE = Probe(selection_words=3, reserve_words=1, every=54)  # 144 selection clips at updates 0, 54, 108 and 160
STOCK_BATCH_COUNT = 10
UPDATES_PER_QUARTER = 40


def time_sweep(workload: Workload) -> dict[str, float | str]:
    """Time four complete `train_e2` runs, which also score reserve words and write reports.

    A baseline's time is that of one learning rate, multiplied by four. A quarter of it follows each tailtune run.
    """
    examples = workload.generate_examples(SelfSpoken().words, sentence_count=BATCH_SIZE * STOCK_BATCH_COUNT)
    batches = workload.build_stock_batches(examples, workload.synthesize_clips(examples))

    def run_stock_quarter(baseline: StockBaseline) -> None:
        for update in range(UPDATES_PER_QUARTER):
            baseline.run_row_step(batches[update % len(batches)])
        workload.run_stock_probe(baseline, workload.probe_items)

    totals = dict.fromkeys(["ours", *workload.baselines], 0.0)
    for learning_rate in LEARNING_RATES:
        job = Job(
            run_dir=workload.temporary_directory / str(learning_rate),
            cache_dir=workload.temporary_directory / "sweep",
            logger={"mode": "disabled"},
            trainer={"accelerator": workload.compute.device.type},
        )
        recipe = Recipe(row_lr=learning_rate)
        run_training = partial(train_e2, job, workload.voice, [workload.ruler], recipe=recipe, probe=PROBE)
        with contextlib.redirect_stdout(io.StringIO()):
            totals["ours"] += measure_seconds(run_training)
        for name, baseline in workload.baselines.items():
            totals[name] += len(LEARNING_RATES) * measure_seconds(partial(run_stock_quarter, baseline))
    return {**totals, "note": "the stock way was timed for one rate and multiplied by 4"}
