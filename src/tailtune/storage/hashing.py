"""Content hashes, and random seeds derived from them."""

import hashlib
import json
from pathlib import Path

import numpy as np


def compute_hash(*parts: object) -> str:
    """Return the hexadecimal SHA-256 of a sequence of arrays, bytes and JSON values."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).data)
        else:
            data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
            hasher.update(f"{len(data)}:".encode() + data)
    return hasher.hexdigest()


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file's bytes."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def derive_seed(*parts: object) -> int:
    """Return a 60-bit seed that depends only on `parts`, and not on the state of any random generator."""
    return int(compute_hash(*parts)[:15], 16)
