import numpy as np
import pytest

from tailtune.errors import UserError
from tailtune.storage.cache import Cache
from tailtune.storage.hashing import compute_hash


@pytest.mark.parametrize(
    "corrupt_data",
    [lambda data: data[:-5], lambda data: data[:-1] + b"\x7f", lambda _: b""],
    ids=["truncated", "changed_byte", "empty"],
)
def test_cache_recomputes_corrupt_entry(corrupt_data, tmp_path):
    cache = Cache(tmp_path)
    cache_key = compute_hash("a")
    cache.put(cache_key, {"x": np.zeros(9)})
    (entry_path,) = tmp_path.rglob("*.entry")
    entry_path.write_bytes(corrupt_data(entry_path.read_bytes()))
    assert cache.fetch(cache_key, lambda: {"x": np.ones(9)})["x"].sum() == 9
    assert cache.get(cache_key)["x"].sum() == 9


def test_cache_evicts_least_recently_used_entries_at_capacity(tmp_path):
    cache = Cache(tmp_path, gigabytes=1e-3)
    for index in range(300):
        cache.put(compute_hash(index), {"x": np.zeros(1250)})
        assert cache.get(compute_hash(0))
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.entry")) <= 1.02e6
    assert cache.get(compute_hash(1)) is None


def test_cache_names_config_key_when_directory_is_unwritable(tmp_path):
    file_path = tmp_path / "file"
    file_path.touch()
    with pytest.raises(UserError, match="Set cache_dir"):
        Cache(file_path).put(compute_hash(0), {"x": np.zeros(1)})
