"""Scripted recognizers and tone recordings, for testing the word verifier without real models."""

from dataclasses import dataclass, field

import numpy as np

from tailtune.corpora.audio import write_audio
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.settings import Words

RECORDING_SAMPLE_COUNT = 48000
TEXTS = ["The doctor opened the window.", "We walked to the river <b>today</b>."]


@dataclass
class ScriptedRecognizer:
    """Returns `transcript` for every clip, and records each clip's length in `sample_counts`."""

    name: str
    transcript: str = "the doctor opened the window we walked to the river today"
    english_only: bool = False
    window: float = 30.0
    sample_counts: list = field(default_factory=list)

    @property
    def identity(self):
        return self.name + self.transcript

    def transcribe(self, clips, language, compute):
        self.sample_counts += map(len, clips)
        return [self.transcript] * len(clips)


def create_scripted_recognizers():
    return {role: ScriptedRecognizer(f"scripted-{role}") for role in "ABC"}


def write_tone(path, sample_count):
    write_audio(path, 0.3 * np.sin(np.arange(sample_count) / 8), 16000)


def write_tone_corpus(directory, texts):
    """Write and read an LJSpeech-format corpus whose recording `index` has `RECORDING_SAMPLE_COUNT + index` samples."""
    for index in range(len(texts)):
        write_tone(directory / "wavs" / f"{index}.wav", RECORDING_SAMPLE_COUNT + index)
    rows = "".join(f"{index}|{text}\n" for index, text in enumerate(texts))
    (directory / "metadata.csv").write_text(rows, encoding="utf-8")
    return read_ljspeech(directory)


def create_offline_settings(directory, **overrides):
    """Return `Words` settings with an empty local spelling table, so that the English normalizer downloads nothing."""
    (directory / "normalizer.json").write_text("{}")
    return Words(spellings=str(directory), **overrides)
