"""Fast substitutes for models whose quality is not under test."""

import os
import signal
import zlib
from pathlib import Path

import numpy as np
from lightning import Callback

from tailtune.probing.floors import SHIPPED_FLOOR_DIRECTORY
from tailtune.rulers.base import Heard, Ruler
from tailtune.storage.floor import FloorFile

_PHONES = ("m", "f", "k", "n", "s", "t", "l", "ɡ", "ɛ", "ɐ")


class HashRuler(Ruler):
    """Emits phones drawn from a hash of the audio, so that any change of a clip changes the token table.

    It has the identity of the shipped `wav2vec2` head, whose floor it borrows. It therefore needs a separate cache.
    """

    name = "wav2vec2"
    language = "en-us"
    inventory = frozenset(_PHONES)

    def __init__(self, source="wav2vec2", encoder=None):
        self.identity = FloorFile.read(Path(SHIPPED_FLOOR_DIRECTORY, f"{source}.parquet")).header["ruler_identity"]

    def recognize_batch(self, audio, compute):
        generators = [np.random.default_rng(self.compute_seed(clip)) for clip in audio.to_clips()]
        return [Heard.of((str(phone), 0.0) for phone in rng.choice(_PHONES, 9)) for rng in generators]

    def compute_seed(self, clip):
        return zlib.crc32(clip.tobytes())


class LengthRuler(HashRuler):
    """Emits phones drawn from a clip's length, so that rounding errors of another device do not change them.

    It must not share a cache with `HashRuler`, whose identity it has.
    """

    def compute_seed(self, clip):
        return len(clip)


class KillOnRequest(Callback):
    """Sends SIGKILL to its own process at the update that `KILL_AT_UPDATE` names, if that variable is set."""

    def on_train_batch_end(self, trainer, *_):
        if str(trainer.global_step) == os.environ.get("KILL_AT_UPDATE"):
            os.kill(os.getpid(), signal.SIGKILL)


class StopAtUpdate(Callback):
    """Requests an early stop after `update` updates."""

    def __init__(self, update):
        self.update = update

    def on_train_batch_end(self, trainer, *_):
        trainer.should_stop = trainer.global_step == self.update
