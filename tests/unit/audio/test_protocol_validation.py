"""Voices and rulers that implement only the method that a batch method has replaced."""

import numpy as np
import pytest

from helpers.fakes import HashRuler
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.probing.remedies import speak_with_lead_in
from tailtune.probing.scoring import Scorer
from tailtune.rulers.base import Ruler
from tailtune.settings import Probe
from tailtune.storage.cache import Cache
from tailtune.tasks.audit import audit_letters


class OutdatedVoice:
    """Has `synthesize_batch` only through delegation, which would bypass its `speak`."""

    def __init__(self, voice):
        self.voice = voice

    def __getattr__(self, name):
        return getattr(self.voice, name)

    def speak(self, lines, compute):
        return (np.zeros(100, np.float32) for _ in lines)


class OutdatedRuler(Ruler):
    name = "outdated"
    language = None

    def hear(self, clips, compute):
        return []


class OutdatedRulerSubclass(HashRuler):
    hear = OutdatedRuler.hear


def test_audit_rejects_outdated_voice_before_writing_run(tiny_voice, tiny_inputs, make_tiny_job, tmp_path):
    probe = Probe(screening_words=1, word_list=tiny_inputs / "words.txt")
    with pytest.raises(UserError, match=r"OutdatedVoice .*synthesize_batch.*AudioBatch\.from_clips"):
        audit_letters(make_tiny_job(tmp_path / "run"), OutdatedVoice(tiny_voice), [HashRuler()], probe)
    assert not (tmp_path / "run").exists()


def test_lead_in_synthesis_rejects_outdated_voice(tiny_voice):
    with pytest.raises(UserError, match="synthesize_batch"):
        speak_with_lead_in(OutdatedVoice(tiny_voice), "Ten.")


@pytest.mark.parametrize("ruler_class", [OutdatedRuler, OutdatedRulerSubclass])
def test_scorer_rejects_outdated_ruler_with_upgrade_step(ruler_class, tmp_path):
    with pytest.raises(UserError, match=r"recognize_batch.*audio\.to_clips"):
        Scorer([ruler_class()], "en-us", CPU_FP32, Cache(tmp_path))
