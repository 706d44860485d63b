"""The OWSM recognizer runs in a separate virtual environment, here with a stub of espnet's `Speech2Text`."""

import venv

import numpy as np
import pytest

from helpers.espnet import install_espnet_stub
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.recognisers.owsm import OwsmRecognizer

STUB_SOURCE = """
class Speech2Text:
    preprocessor_conf = {"speech_length": 1, "fs": 16000}

    def from_pretrained(tag, *, device, lang_sym, task_sym, beam_size, ctc_weight, maxlenratio):
        Speech2Text.options = f"{lang_sym} {beam_size} {ctc_weight}"
        return Speech2Text()

    def __call__(self, clip):
        return [(0, 1, 2, f"é {len(clip)} {self.options}", None)]
"""


@pytest.fixture
def recognizer(tmp_path):
    """Return a recognizer whose interpreter belongs to an empty virtual environment in `tmp_path`."""
    venv.create(tmp_path, symlinks=True)
    return OwsmRecognizer("espnet/owsm_v3.1_ebf", tmp_path / "bin" / "python")


def test_owsm_reports_missing_package(recognizer):
    with pytest.raises(UserError, match="No module named 'espnet_model_zoo'"):
        recognizer.load()


def test_owsm_decodes_greedily_in_input_order(recognizer, tmp_path):
    install_espnet_stub(tmp_path, STUB_SOURCE)
    transcripts = recognizer.transcribe([np.zeros(sample_count) for sample_count in range(12)], "de", CPU_FP32)
    assert transcripts == [f"é {sample_count} <deu> 1 0.0" for sample_count in range(12)]


def test_owsm_rejects_clip_longer_than_model_window(recognizer, tmp_path):
    install_espnet_stub(tmp_path, STUB_SOURCE)
    with pytest.raises(UserError, match="would cut clips off"):
        recognizer.transcribe([np.zeros(16001)], "en", CPU_FP32)
