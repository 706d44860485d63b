"""OWSM's subprocess, with a stub that has the interface of espnet's `Speech2Text`."""

import os
import pickle
import venv

import numpy as np
import pytest

from helpers.espnet import install_espnet_stub
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.recognisers.owsm import OwsmRecognizer

ESPNET_STUB = """
import os

class Speech2Text:
    preprocessor_conf = {"speech_length": 1, "fs": 16000}

    def from_pretrained(tag, **settings):
        print("output of espnet")
        with open(os.environ["LOAD_LOG"], "a") as log:
            print(os.getpid(), file=log)
        return Speech2Text()

    def __call__(self, clip):
        os.write(1, b"output of a C library\\n")
        return [(0, 1, 2, str(len(clip)), None)]
"""


@pytest.fixture
def python_path(tmp_path, monkeypatch):
    venv.create(tmp_path, symlinks=True)
    install_espnet_stub(tmp_path, ESPNET_STUB)
    monkeypatch.setenv("LOAD_LOG", str(tmp_path / "loads.txt"))
    return tmp_path / "bin" / "python"


def test_server_loads_model_once_and_exits_with_recognizer(python_path, tmp_path):
    recognizer = OwsmRecognizer("espnet/owsm_v3.1_ebf", python_path)
    for length in (5, 6, 7):
        assert recognizer.transcribe([np.zeros(length)], "en", CPU_FP32) == [str(length)]
    (process_id,) = (tmp_path / "loads.txt").read_text().split()
    del recognizer
    with pytest.raises(ProcessLookupError):
        os.getpgid(int(process_id))


def test_recognizer_with_running_server_is_picklable(python_path):
    recognizer = OwsmRecognizer("espnet/owsm_v3.1_ebf", python_path)
    recognizer.transcribe([np.zeros(5)], "en", CPU_FP32)
    restored = pickle.loads(pickle.dumps(recognizer))
    assert restored.transcribe([np.zeros(8)], "en", CPU_FP32) == ["8"]


def test_server_restarts_after_failure(python_path):
    recognizer = OwsmRecognizer("espnet/owsm_v3.1_ebf", python_path)
    with pytest.raises(UserError, match="would cut clips off"):
        recognizer.transcribe([np.zeros(16001)], "en", CPU_FP32)
    assert recognizer.transcribe([np.zeros(3)], "en", CPU_FP32) == ["3"]
