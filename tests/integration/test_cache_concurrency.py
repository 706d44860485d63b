"""One cache directory, used by several processes at once."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from tailtune.storage.cache import Cache
from tailtune.storage.hashing import compute_hash


def build_entry(value):
    return {"x": np.full(10_000, value)}


def count_incorrect_fetches(cache_directory):
    """Fetch 40 entries of 80 kB repeatedly from a cache of 2 MB, which forces eviction."""
    cache = Cache(cache_directory, gigabytes=2e-3)
    incorrect_count = 0
    for index in range(600):
        value = index % 40
        entry = cache.fetch(compute_hash(value), partial(build_entry, value))
        if not np.array_equal(entry["x"], build_entry(value)["x"]):
            incorrect_count += 1
    return incorrect_count


def test_cache_returns_correct_entries_while_another_process_evicts(tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(count_incorrect_fetches, [tmp_path, tmp_path])) == [0, 0]
