"""The protocol of phone recognizers (rulers), and their result type."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from tailtune.audio.batch import AudioBatch
from tailtune.audio.protocol_validation import implements_method
from tailtune.compute import Compute
from tailtune.errors import UserError


@dataclass(frozen=True)
class Heard:
    """The recognized phones of one clip in the common segmentation, and their emission times in seconds."""

    phones: tuple[str, ...]
    times: tuple[float, ...]

    @classmethod
    def of(cls, timed: Iterable[tuple[str, float]]) -> Heard:
        """Create the result from (phone, seconds) pairs."""
        pairs = list(timed)
        return cls(tuple(phone for phone, _ in pairs), tuple(time for _, time in pairs))


class Ruler(Protocol):
    """A phone recognizer. Its constructor downloads nothing, so `identity` and `inventory` may load lazily."""

    name: str
    identity: str  # changes whenever the recognized phones could change
    inventory: Container[str]  # the phones that it can emit
    language: str | None  # the only espeak language that it supports, or None if it is multilingual

    def load(self) -> None:
        """Download, load and validate all files. Otherwise each is loaded at its first use."""
        return None

    def recognize_batch(self, audio: AudioBatch, compute: Compute) -> list[Heard]:
        """Return the phones of each clip. A result depends neither on other clips nor on padding.

        tailtune always passes audio at 16 kHz. The built-in rulers resample any other rate.
        """

    def regrouped(self, heard: Heard, expected: Sequence[str]) -> Heard:
        """Return `heard` in the segmentation of `expected`. Only a ruler that emits parts of phones overrides this."""
        return heard


def validate_ruler(ruler: Ruler) -> None:
    """Raise `UserError` with the upgrade step if `ruler` does not implement `recognize_batch`."""
    if not implements_method(ruler, "recognize_batch", "hear"):
        raise UserError(
            f"The ruler class {type(ruler).__name__} must implement `recognize_batch(audio, compute)`, which replaces "
            "`hear(clips, compute)`. Rename the method, and start it with `clips = audio.to_clips()`."
        )
