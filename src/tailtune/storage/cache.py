"""A content-addressed cache that runs and processes share.

An entry is one file, named by the hash of all its inputs. It therefore needs no locks and no invalidation, and works on
network file systems. The file is a CRC-32 checksum followed by safetensors data.
"""

import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path
from safetensors.numpy import load, save

from tailtune.errors import UserError
from tailtune.storage.files import TEMPORARY_PREFIX, write_atomically

Arrays = dict[str, np.ndarray]

_CHECKSUM_BYTES = 4
_EVICTION_PASSES_PER_CAPACITY = 20
_FILL_RATIO_AFTER_EVICTION = 0.95


class Cache:
    """A disk cache of dictionaries of arrays. Above `gigabytes`, the least recently used entries are evicted."""

    def __init__(self, directory: Path | str | None = None, gigabytes: float = 10.0) -> None:
        self.directory = Path(directory).expanduser() if directory else user_cache_path("tailtune")
        self._capacity_bytes = int(gigabytes * 1e9)
        self._written_bytes = 0

    def _get_entry_path(self, cache_key: str) -> Path:
        return self.directory / "entries" / cache_key[:2] / f"{cache_key[2:]}.entry"

    def get(self, cache_key: str) -> Arrays | None:
        """Return the entry and mark it as recently used, or return None if it is missing or corrupt."""
        path = self._get_entry_path(cache_key)
        try:
            data = path.read_bytes()
        except OSError:
            return None
        payload = data[_CHECKSUM_BYTES:]
        if not payload or data[:_CHECKSUM_BYTES] != _compute_checksum(payload):
            return None
        with suppress(OSError):  # a read-only cache can still be read
            os.utime(path)
        return load(payload)

    def put(self, cache_key: str, arrays: Arrays) -> None:
        """Write an entry atomically, and periodically evict old entries."""
        payload = save({name: np.array(array, order="C") for name, array in arrays.items()})
        try:
            with write_atomically(self._get_entry_path(cache_key), durable=False) as temporary_path:
                temporary_path.write_bytes(_compute_checksum(payload) + payload)
        except OSError as error:
            raise UserError(
                f"Cannot write to the cache {self.directory}: {error.strerror}. Set cache_dir to another directory."
            ) from None
        # Listing the cache is slow, so evict only at the first write and then once per `interval_bytes` written.
        interval_bytes = max(self._capacity_bytes // _EVICTION_PASSES_PER_CAPACITY, 1)
        total_bytes = self._written_bytes + len(payload)
        if not self._written_bytes or total_bytes // interval_bytes > self._written_bytes // interval_bytes:
            self._evict_entries()
        self._written_bytes += len(payload)

    def fetch(self, cache_key: str, compute_arrays: Callable[[], Arrays]) -> Arrays:
        """Return the entry. On a cache miss, call `compute_arrays` and store its result."""
        arrays = self.get(cache_key)
        if arrays is None:
            arrays = compute_arrays()
            self.put(cache_key, arrays)
        return arrays

    def _evict_entries(self) -> None:
        """Delete the least recently used entries until the cache is at `_FILL_RATIO_AFTER_EVICTION` of its capacity."""
        entries = []
        for path in self.directory.glob("entries/??/*.entry"):
            with suppress(FileNotFoundError):  # another process has evicted it
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        excess_bytes = sum(size for _, size, _ in entries) - _FILL_RATIO_AFTER_EVICTION * self._capacity_bytes
        for _, size, path in sorted(entries):
            if excess_bytes <= 0:
                break
            if not path.name.startswith(TEMPORARY_PREFIX):
                path.unlink(missing_ok=True)
                excess_bytes -= size


def _compute_checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload).to_bytes(_CHECKSUM_BYTES)


def pack_json(value: object) -> Arrays:
    """Encode a JSON value as a cache entry with one uint8 array."""
    return {"json": np.frombuffer(json.dumps(value).encode(), dtype=np.uint8)}


def unpack_json(arrays: Arrays) -> dict:
    """Decode a cache entry that `pack_json` encoded."""
    return json.loads(arrays["json"].tobytes())
