import numpy as np
import pytest
import soundfile

from tailtune.errors import UserError
from tailtune.voices.f5.reference import read_reference

SAMPLE_RATE = 8000


def write_tone(path, seconds, amplitude):
    soundfile.write(path, amplitude * np.sin(np.arange(int(seconds * SAMPLE_RATE)) / 5), SAMPLE_RATE)
    return path


def test_read_reference_resamples(tmp_path):
    assert len(read_reference(write_tone(tmp_path / "reference.wav", 2, 0.3), 24_000)) == 48_000


@pytest.mark.parametrize(("seconds", "amplitude"), [(0.5, 0.3), (13, 0.3), (2, 0)], ids=["short", "long", "silent"])
def test_read_reference_rejects_unusable_recording(seconds, amplitude, tmp_path):
    with pytest.raises(UserError, match="must have 1 to 12 s of speech"):
        read_reference(write_tone(tmp_path / "reference.wav", seconds, amplitude), 24_000)
