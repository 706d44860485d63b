"""A scripted phone recognizer for comparing runs that batch their clips differently."""

import numpy as np

from helpers.fakes import HashRuler
from tailtune.rulers.base import Heard

_SAMPLE_COUNT = 32


class CoarseHashRuler(HashRuler):
    """Like `HashRuler`, but hashes only a clip's length and the signs of a few slopes, to ignore rounding errors."""

    def recognize_batch(self, audio, compute):
        return [self._sample_phones(clip) for clip in audio.to_clips()]

    def _sample_phones(self, clip):
        indices = np.linspace(0, len(clip) - 1, _SAMPLE_COUNT, dtype=int)
        is_rising = np.diff(clip[indices]) > 0
        rng = np.random.default_rng([len(clip), *is_rising.astype(int)])
        return Heard.of((str(phone), 0.0) for phone in rng.choice(sorted(self.inventory), 9))
