"""Loading and synthesis of a small random F5-TTS model."""

import shutil

import numpy as np
import pytest

from helpers import upstream
from helpers.voice_checks import NEW_SYMBOL, write_macos_metadata
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.voices.base import Line
from tailtune.voices.load import load_voice


@pytest.fixture(scope="module")
def load_options(tmp_path_factory):
    return upstream.save_f5(tmp_path_factory.mktemp("f5"))


@pytest.fixture(scope="module")
def f5_voice(load_options):
    return load_voice(**load_options)


def test_respelling_with_copied_row_leaves_audio_unchanged(f5_voice):
    voice = f5_voice.copy_with_rows({NEW_SYMBOL: f5_voice.get_rows(["m"])[0]})
    text = "Say something rather long again."
    lines = [Line(text), Line(text, respell=((text.index("m"), NEW_SYMBOL),))]
    original_clip, respelled_clip = voice.synthesize_batch(lines, CPU_FP32).to_clips()
    np.testing.assert_array_equal(respelled_clip, original_clip)


def test_unknown_letter_is_reported_and_encoded_as_space(f5_voice):
    assert f5_voice.front_end.dropped("क a") == ["क"]
    assert f5_voice.front_end.encode("क") == f5_voice.front_end.encode(" ") == [1]


def test_load_requires_base_for_local_checkpoint(load_options):
    with pytest.raises(UserError, match=r"Set voice\.base"):
        load_voice(load_options["source"], "f5")


def test_load_ignores_macos_metadata(f5_voice, load_options, tmp_path):
    model_directory = shutil.copytree(load_options["source"], tmp_path / "voice")
    write_macos_metadata(model_directory)
    assert load_voice(**{**load_options, "source": model_directory}).identity == f5_voice.identity
