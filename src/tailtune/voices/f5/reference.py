"""The reference recording, whose speaker F5-TTS imitates."""

from pathlib import Path

import numpy as np
import soundfile

from tailtune.corpora.audio import AudioDecodeError, read_audio, read_duration, resample
from tailtune.errors import UserError

_MIN_SECONDS = 1.0
_MAX_SECONDS = 12.0  # upstream truncates a longer recording, which then no longer matches its transcript


def read_reference(path: Path, sample_rate: int) -> np.ndarray:
    """Return the mono samples at `sample_rate`. Raise `UserError` if unreadable, silent, too short or too long."""
    try:
        seconds = read_duration(path, _MAX_SECONDS)
    except AudioDecodeError as error:
        raise UserError(f"voice.reference: {path} is missing or unreadable ({error.reason}).") from None
    if _MIN_SECONDS <= seconds <= _MAX_SECONDS:
        samples = read_audio(path, sample_rate)
        if samples.any():
            return samples
    raise UserError(f"voice.reference: {path} must have {_MIN_SECONDS:.0f} to {_MAX_SECONDS:.0f} s of speech.")


def read_identity_samples(path: Path, sample_rate: int) -> np.ndarray:
    """Return the reference as libsndfile decodes it, because the identities in stored runs hash those samples."""
    try:
        samples, file_sample_rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError:  # a format that only FFmpeg decodes
        return read_audio(path, sample_rate)
    return resample(samples.mean(axis=1), file_sample_rate, sample_rate)
