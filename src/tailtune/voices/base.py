"""The protocols of a text-to-speech model and its text front end, and the input of synthesis."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, runtime_checkable

import numpy as np

from tailtune.audio.batch import AudioBatch
from tailtune.audio.protocol_validation import implements_method
from tailtune.compute import Compute
from tailtune.errors import UserError
from tailtune.text.spans import Span

Respelling = tuple[tuple[int, str], ...]  # (offset of a letter in the text, its replacement symbols)
PAUSE_SECONDS = 0.3


@dataclass(frozen=True)
class Line:
    """One synthesis request. `seed` determines all of its sampling noise."""

    text: str
    seed: int = 0
    respell: Respelling = ()
    hold: int | None = None  # the index of a token, such as a comma, whose duration is extended by `PAUSE_SECONDS`


@dataclass(frozen=True)
class Layout:
    """The special token ids of a voice. Runs store the `repr` of this class, so its name and fields are fixed."""

    blank: int | None = None
    begin: tuple[int, ...] = ()
    end: tuple[int, ...] = ()

    def add_special_ids(self, ids: list[int]) -> list[int]:
        """Insert `blank` before, between and after `ids`, and enclose the result in `begin` and `end`."""
        if self.blank is not None:
            interspersed = [self.blank] * (2 * len(ids) + 1)
            interspersed[1::2] = ids
            ids = interspersed
        return [*self.begin, *ids, *self.end]

    def split_sentences(self, ids: list[int]) -> list[list[int]]:
        """Split `ids` wherever `end` is directly followed by `begin`."""
        if not (self.begin and self.end):
            return [ids]
        boundary = self.end[-1], self.begin[0]
        starts = [index for index, pair in enumerate(pairwise(ids), 1) if pair == boundary]
        return [ids[start:stop] for start, stop in pairwise([0, *starts, len(ids)])]


class FrontEnd(Protocol):
    """A tokenizer that converts text to token ids, which index the rows of the embedding table."""

    vocabulary: dict[str, int]
    layout: Layout

    def encode(self, text: str, respell: Respelling = ()) -> list[int]:
        """Return the token ids of `text`, with the symbols of the letters in `respell` replaced."""

    def symbols_of(self, text: str, span: Span) -> str | None:
        """Return the symbols of the letter at `span`, or None if the front end maps it to other phones."""

    def dropped(self, text: str) -> list[str]:
        """Return the characters and symbols of `text` that get no token id."""

    def record(self) -> dict[str, object]:
        """Return all settings that determine the token ids, to be stored with trained weights."""


class Voice(Protocol):
    """A text-to-speech model.

    Clips are cached after each batch. A slow voice can limit the lines per batch with an attribute `max_batch_size`.
    """

    name: str
    identity: str  # a hash of the pretrained weights and the front end
    sample_rate: int
    front_end: FrontEnd

    def keys(self, lines: Sequence[Line], compute: Compute) -> list[str]:
        """Return each line's cache key: a hash of everything that its audio depends on, and of nothing else."""

    def synthesize_batch(self, lines: Sequence[Line], compute: Compute) -> AudioBatch:
        """Return one clip per line, at `sample_rate`. A clip depends neither on other lines nor on global state."""


@runtime_checkable
class TimedVoice(Voice, Protocol):
    """A voice with an explicit duration model."""

    def predict_durations(self, lines: Sequence[Line], compute: Compute) -> list[np.ndarray]:
        """Return each line's token durations in `synthesize_batch`, in seconds, [tokens]."""


def validate_voice(voice: Voice) -> None:
    """Raise `UserError` with the upgrade step if `voice` does not implement `synthesize_batch`."""
    if not implements_method(voice, "synthesize_batch", "speak"):
        raise UserError(
            f"The voice class {type(voice).__name__} must implement `synthesize_batch(lines, compute)`, which replaces "
            "`speak`. Rename the method, and return `AudioBatch.from_clips(clips, self.sample_rate)`. "
            "Import `AudioBatch` from tailtune.audio.batch."
        )


def synthesize_validated_batch(voice: Voice, lines: Sequence[Line], compute: Compute) -> AudioBatch:
    """Call `voice.synthesize_batch`. Raise `UserError` unless it returns one clip per line at `voice.sample_rate`."""
    audio = voice.synthesize_batch(lines, compute)
    method_name = f"{type(voice).__name__}.synthesize_batch"
    if not isinstance(audio, AudioBatch):
        raise UserError(
            f"{method_name} returned a {type(audio).__name__}. Return `AudioBatch.from_clips(clips, self.sample_rate)`."
        )
    if len(audio) != len(lines) or audio.sample_rate != voice.sample_rate:
        raise UserError(
            f"{method_name} returned {len(audio)} clips at {audio.sample_rate} Hz. It must return one for each of the "
            f"{len(lines)} lines, at the voice's sample_rate ({voice.sample_rate} Hz)."
        )
    return audio
