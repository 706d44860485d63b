"""Shared steps of the tests that compare a voice with its upstream library."""

import copy
import json
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
from piper_tts import PiperConfig, PiperVoice
from piper_tts.phoneme_ids import DEFAULT_PHONEME_ID_MAP

from tailtune.compute import CPU_FP32
from tailtune.storage.hub import download_file
from tailtune.voices.base import Line
from tailtune.voices.vits.piper_config import build_front_end

NEW_SYMBOL = "\ue000"
PIPER_ROW_COUNT = 256


def disable_noise(voice):
    """Return a shallow copy of a VITS voice without sampling noise. Other voices are returned unchanged."""
    if not hasattr(voice, "sampling"):
        return voice
    voice = copy.copy(voice)
    voice.sampling = replace(voice.sampling, noise=0, duration_noise=0)
    return voice


def synthesize_text(voice, text, seed=0):
    (waveform,) = voice.synthesize_batch([Line(text, seed)], CPU_FP32).to_clips()
    return waveform


@contextmanager
def edit_json(path):
    """Yield the parsed content of `path`, and write it back on exit."""
    content = json.loads(path.read_text())
    yield content
    path.write_text(json.dumps(content))


def write_macos_metadata(directory):
    """Add the files that macOS leaves in a directory when it copies it to another file system."""
    for name in [".DS_Store", *(f"._{path.name}" for path in directory.iterdir())]:
        (directory / name).write_bytes(b"\0\5\26\7")


def download_ljspeech_model(quality):
    """Download Piper's `en_US-ljspeech` voice and its config, and return the path of the ONNX file."""
    file_name = f"en/en_US/ljspeech/{quality}/en_US-ljspeech-{quality}.onnx"
    download_file("rhasspy/piper-voices", f"{file_name}.json", "voice.source")
    return download_file("rhasspy/piper-voices", file_name, "voice.source")


def assert_matches_onnxruntime(voice, model_path, texts):
    """Assert that the noiseless audio of a Piper voice equals that of its ONNX graph."""
    session = onnxruntime.InferenceSession(model_path)
    waveforms = disable_noise(voice).synthesize_batch(list(map(Line, texts)), CPU_FP32).to_clips()
    for text, waveform in zip(texts, waveforms, strict=True):
        ids = np.array([voice.front_end.encode(text)])
        inputs = {"input": ids, "input_lengths": np.array([ids.size]), "scales": np.array([0, 1, 0], np.float32)}
        np.testing.assert_allclose(waveform, session.run(None, inputs)[0].ravel(), atol=1e-3)


def build_piper_front_ends(**overrides):
    """Return tailtune's front end and Piper's runtime, without a network, for an English config with `overrides`."""
    config = {
        "num_symbols": PIPER_ROW_COUNT,
        "num_speakers": 1,
        "audio": {"sample_rate": 22050},
        "espeak": {"voice": "en-us"},
        "phoneme_id_map": DEFAULT_PHONEME_ID_MAP,
        **overrides,
    }
    front_end = build_front_end(config, Path("config.json"), PIPER_ROW_COUNT)
    return front_end, PiperVoice(None, PiperConfig.from_dict(config))


def get_runtime_ids(runtime, text):
    """Return the id lists that `PiperVoice.synthesize` passes to its network, one per sentence, concatenated."""
    sentences = filter(None, runtime.phonemize(text))
    return [token_id for sentence in sentences for token_id in runtime.phonemes_to_ids(sentence)]
