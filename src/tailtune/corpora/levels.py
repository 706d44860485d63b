"""Validation of one audio file by its duration and peak amplitude."""

from pathlib import Path

import numpy as np

from tailtune.corpora.audio import DECODER_VERSION, AudioDecodeError, decode_audio, read_duration
from tailtune.corpora.problems import Problem
from tailtune.storage.cache import Arrays, Cache
from tailtune.storage.hashing import compute_hash, hash_file

MAX_SECONDS = 60.0
_LARGE_FILE_BYTES = 16 << 20
_SILENCE_PEAK = 1e-3  # 60 dB below full scale


def validate_audio(path: Path, origin: str, cache: Cache | None = None) -> float | Problem:
    """Return the duration of `path` in seconds, or its defect, reported at `origin`."""

    def report_problem(description: str, cause: str) -> Problem:
        return Problem(origin, f"the audio {path} {description}", cause)

    if not path.is_file():
        return report_problem("is missing", "Missing audio file")
    try:
        if path.stat().st_size == 0:
            return report_problem("is empty", "Empty audio file")
        seconds, peak = _fetch_level(path, cache)
    except AudioDecodeError as error:
        return report_problem(f"is unreadable ({error.reason})", "Undecodable audio file")
    except OSError as error:
        return report_problem(f"is unreadable ({error.strerror})", "Undecodable audio file")
    if seconds > MAX_SECONDS:
        description = f"lasts at least {seconds:.1f} s, and the limit is {MAX_SECONDS:.0f} s; split it"
        return report_problem(description, "Audio too long")
    if not seconds:
        return report_problem("is empty", "Empty audio file")
    if peak < _SILENCE_PEAK:
        return report_problem("is silent (its peak is below -60 dBFS)", "Silent audio file")
    return seconds


def _fetch_level(path: Path, cache: Cache | None) -> tuple[float, float]:
    """Return the duration in seconds and the peak amplitude. A large file is rejected by its header, unhashed."""
    if path.stat().st_size > _LARGE_FILE_BYTES and (seconds := read_duration(path, MAX_SECONDS)) > MAX_SECONDS:
        return seconds, 0.0
    if cache:
        cache_key = compute_hash("level", DECODER_VERSION, hash_file(path))
        arrays = cache.fetch(cache_key, lambda: _measure_level(path))
    else:
        arrays = _measure_level(path)
    seconds, peak = arrays["level"].tolist()
    return seconds, peak


def _measure_level(path: Path) -> Arrays:
    audio, sample_rate = decode_audio(path, MAX_SECONDS)
    peak = np.abs(audio - audio.mean()).max() if len(audio) else 0.0  # a DC offset is not sound
    return {"level": np.array([len(audio) / sample_rate, peak])}
