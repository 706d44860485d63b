"""Benchmark of one probe: synthesis and phone recognition of the probe words."""

import tempfile
from functools import partial

from timing import estimate_arithmetic_limit, time_interleaved
from workload import SEED, Workload

from tailtune.probing.items import ProbeItem
from tailtune.probing.scoring import Scorer
from tailtune.probing.trials import build_trials, score_trials
from tailtune.storage.cache import Cache

ROUND_COUNT = 3
WARMUP_ITEM_COUNT = 4


def time_probe(workload: Workload) -> dict[str, float]:
    """Time 144 clips with an empty cache, in `ROUND_COUNT` interleaved rounds after a warm-up."""

    def run_probe(items: list[ProbeItem]) -> None:
        empty_cache = Cache(tempfile.mkdtemp(dir=workload.temporary_directory))
        scorer = Scorer([workload.ruler], "en-us", workload.compute, empty_cache)
        score_trials(workload.voice, build_trials(items, 1, SEED), scorer)

    stock_probes = {name: partial(workload.run_stock_probe, baseline) for name, baseline in workload.baselines.items()}
    items = workload.probe_items
    rounds = [items[offset::ROUND_COUNT] for offset in range(ROUND_COUNT)]
    seconds = time_interleaved({"ours": run_probe, **stock_probes}, [items[:WARMUP_ITEM_COUNT], *rounds])
    totals = {name: sum(values) for name, values in seconds.items()}
    return {**totals, "arithmetic_limit": estimate_arithmetic_limit(partial(run_probe, items), workload.compute)}
