"""A voice and a ruler whose accuracy a test controls, for logic that depends on scores.

`ScriptedVoice` trains as a VITS voice does. Its clips hold the code points of phones, which `ScriptedRuler` decodes.
"""

import copy

import numpy as np
import torch

from helpers.fakes import HashRuler
from tailtune.audio.batch import AudioBatch
from tailtune.rulers.base import Heard
from tailtune.storage.hashing import compute_hash
from tailtune.text.g2p import phonemize_text
from tailtune.text.spans import find_text_spans
from tailtune.voices.vits.voice import VitsVoice

_LANGUAGE = "en-us"
_PCM_SCALE = 32768


class ScriptedVoice(VitsVoice):
    """Pronounces a consonant letter if it has a row and `is_pronounced(symbol, row, text)`, and else omits it."""

    @classmethod
    def create(cls, voice, is_pronounced):
        """Return a scripted copy of `voice`, which must read letters and have a sample rate of 16 kHz."""
        scripted_voice = copy.deepcopy(voice)
        scripted_voice.__class__ = cls
        scripted_voice.is_pronounced = is_pronounced
        return scripted_voice

    def keys(self, lines, compute):
        return [compute_hash("scripted", transcript) for transcript in self._transcribe_lines(lines)]

    def synthesize_batch(self, lines, compute):
        clips = [np.float32(list(map(ord, transcript))) / _PCM_SCALE for transcript in self._transcribe_lines(lines)]
        return AudioBatch.from_clips(clips, self.sample_rate)

    def _transcribe_lines(self, lines):
        """Yield the pronounced phones of each line, separated by spaces."""
        symbols = list(self.front_end.vocabulary)
        rows = dict(zip(symbols, self.get_rows(symbols), strict=True))
        for line in lines:
            phones = dict(enumerate(phonemize_text(line.text, _LANGUAGE).phones))
            for span in find_text_spans(line.text, _LANGUAGE):
                symbol = dict(line.respell).get(span.offset, span.letter)
                if symbol not in rows or not self.is_pronounced(symbol, rows[symbol], line.text):
                    phones = {index: phone for index, phone in phones.items() if index not in span.indices}
            yield " ".join(phones.values())


class ScriptedRuler(HashRuler):
    """Recognizes the clips of a `ScriptedVoice` without error."""

    def recognize_batch(self, audio, compute):
        transcripts = ["".join(chr(round(sample * _PCM_SCALE)) for sample in clip) for clip in audio.to_clips()]
        return [Heard.of((phone, 0.0) for phone in transcript.split()) for transcript in transcripts]


def has_pretrained_row(voice, symbol, row):
    """Return whether `row` is the row of `symbol` in `voice`."""
    return symbol in voice.front_end.vocabulary and torch.equal(row, voice.get_rows([symbol])[0])
