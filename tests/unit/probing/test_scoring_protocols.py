"""What `Scorer` requires of the rulers and voices that it is given."""

import numpy as np
import pytest

from helpers.fakes import HashRuler
from tailtune.audio.batch import AudioBatch
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.probing.scoring import Scorer
from tailtune.storage.cache import Cache
from tailtune.voices.base import Line

LINES = [Line("Ten."), Line("Many fine people came.")]
SAMPLE_RATE = 22050


class VoiceProxy:
    """A voice whose `synthesize_batch` is replaced."""

    sample_rate = SAMPLE_RATE

    def __init__(self, voice, synthesize_batch):
        self.voice = voice
        self.synthesize_batch = synthesize_batch

    def __getattr__(self, name):
        return getattr(self.voice, name)


def test_scorer_rejects_ruler_of_other_language(tmp_path):
    with pytest.raises(UserError, match="en-us only"):
        Scorer([HashRuler()], "hi", CPU_FP32, Cache(tmp_path))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ([np.zeros(4)] * 2, "returned a list"),
        (AudioBatch.from_clips([np.zeros(4)] * 2, 8000), "at 8000 Hz"),
        (AudioBatch.from_clips([np.zeros(4)], SAMPLE_RATE), "1 clips"),
    ],
)
def test_scorer_rejects_invalid_synthesis_result(result, message, tiny_voice, tmp_path):
    voice = VoiceProxy(tiny_voice, lambda lines, compute: result)
    scorer = Scorer([HashRuler()], "en-us", CPU_FP32, Cache(tmp_path))
    with pytest.raises(UserError, match=message):
        scorer.recognize_phones(scorer.synthesize_clips(voice, LINES))


def test_interrupted_synthesis_keeps_completed_batches_in_cache(tiny_voice, tmp_path):
    def synthesize_first_line(lines, compute):
        if lines != LINES[:1]:
            raise KeyboardInterrupt
        return AudioBatch.from_clips([np.zeros(4)], SAMPLE_RATE)

    voice = VoiceProxy(tiny_voice, synthesize_first_line)
    voice.max_batch_size = 1
    scorer = Scorer([], "en-us", CPU_FP32, Cache(tmp_path))
    clips = scorer.synthesize_clips(voice, LINES)
    with pytest.raises(KeyboardInterrupt):
        list(clips.load([0, 1]))
    assert [bool(scorer.cache.get(cache_key)) for cache_key in clips.keys] == [True, False]
