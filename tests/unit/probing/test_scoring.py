from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from helpers.fakes import HashRuler
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.probing.clips import Clips
from tailtune.probing.scoring import Scorer
from tailtune.storage.cache import Cache


@pytest.fixture
def hash_scorer(tmp_path):
    return Scorer([HashRuler()], "en-us", CPU_FP32, Cache(tmp_path))


@pytest.fixture
def clips():
    return Clips(["clip key"], 16000, Mock(return_value=[np.zeros(1600, np.float32)]))


def test_recognize_phones_returns_cached_result_without_loading_clip(hash_scorer, clips):
    expected = hash_scorer.recognize_phones(clips)
    assert hash_scorer.recognize_phones(clips) == expected
    assert clips.load.call_count == 1


def test_recognition_cache_depends_on_precision(hash_scorer, clips):
    hash_scorer.recognize_phones(clips)
    replace(hash_scorer, compute=replace(CPU_FP32, dtype=torch.bfloat16)).recognize_phones(clips)
    assert clips.load.call_count == 2


def test_recognition_cache_depends_on_ruler_identity(hash_scorer, clips):
    hash_scorer.recognize_phones(clips)
    hash_scorer.rulers[0].identity = "other"
    hash_scorer.recognize_phones(clips)
    assert clips.load.call_count == 2


def test_scorer_rejects_language_that_ruler_does_not_support(hash_scorer):
    with pytest.raises(UserError, match="judges en-us only"):
        replace(hash_scorer, language="de")


def test_scorer_rejects_duplicate_ruler_names(hash_scorer):
    with pytest.raises(UserError, match="different names"):
        replace(hash_scorer, rulers=[HashRuler(), HashRuler()])
