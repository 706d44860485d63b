"""The protocol of word recognizers, and the splitting of clips that exceed their input window."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from tailtune.corpora.audio import ASR_SAMPLE_RATE

if TYPE_CHECKING:  # PocketSphinx's worker processes import this module, and do not need torch
    from tailtune.compute import Compute

_SEARCH_PROPORTION = 0.3  # the final part of a window that is searched for a pause
_PAUSE_SAMPLES = ASR_SAMPLE_RATE // 5


class Recogniser(Protocol):
    """A word recognizer. If it loads lazily, it also has `load() -> None`, which `Verifier.load` calls."""

    name: str
    identity: str  # changes whenever its transcripts could change
    english_only: bool
    window: float  # the maximum input duration in seconds

    def transcribe(self, clips: Sequence[np.ndarray], language: str, compute: Compute) -> Iterable[str]:
        """Return the greedy transcript of each clip, [samples] at 16 kHz, in order. `language` is a code like `en`."""


def split_into_windows(audio: np.ndarray, max_seconds: float) -> list[np.ndarray]:
    """Split `audio`, [samples] at 16 kHz, into consecutive segments of at most `max_seconds`, at energy minima."""
    segments = []
    while len(audio) > max_seconds * ASR_SAMPLE_RATE:
        search_start = int((1 - _SEARCH_PROPORTION) * max_seconds * ASR_SAMPLE_RATE)
        search_stop = int(max_seconds * ASR_SAMPLE_RATE)
        cumulative_energy = np.cumsum(audio[search_start:search_stop].astype(float) ** 2)
        pause_energy = cumulative_energy[_PAUSE_SAMPLES:] - cumulative_energy[:-_PAUSE_SAMPLES]
        split_index = search_start + int(pause_energy.argmin()) + _PAUSE_SAMPLES // 2
        segments.append(audio[:split_index])
        audio = audio[split_index:]
    return [*segments, audio]
