"""Cache entries that an earlier audio decoder wrote. It averaged the channels, so antiphase stereo became silence."""

import numpy as np
import pytest
import soundfile

from tailtune.compute import CPU_FP32
from tailtune.probing.clips import CachedRecognizer, Clips, recognize_with_cache
from tailtune.storage.cache import Cache, pack_json
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.voices.base import Line
from tailtune.voices.folder import FolderVoice, compute_item_id

LINE = Line("Hello.")
TONE = 0.3 * np.sin(np.arange(16_000) / 5)


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture(params=["recording", "made elsewhere"])
def clips_and_previous_key(request, cache, tmp_path):
    """Return the clips of one antiphase stereo file, and the cache key that the earlier decoder gave it."""
    path = tmp_path / f"{compute_item_id(LINE)}.wav"
    soundfile.write(path, np.stack([TONE, -TONE], axis=1), 16_000)
    if request.param == "recording":
        clips = Clips.from_recordings([path])
    else:
        clips = Clips.from_synthesis(FolderVoice(tmp_path), [LINE], CPU_FP32, cache)
    return clips, compute_hash(request.param, hash_file(path))


def test_results_of_previous_decoder_are_not_reused(clips_and_previous_key, cache):
    clips, previous_key = clips_and_previous_key
    recognizer = CachedRecognizer(["peak"], lambda batch: [{"peak": round(float(clip.max()), 2)} for clip in batch])
    cache.put(previous_key, {"pcm": np.zeros(len(TONE), np.int16)})
    cache.put(recognizer.derive_cache_key(previous_key), pack_json({"peak": 0.0}))
    assert recognize_with_cache(clips, {"level": recognizer}, cache) == [{"level": {"peak": 0.3}}]


def test_clip_names_do_not_depend_on_decoder(clips_and_previous_key):
    clips, previous_key = clips_and_previous_key
    assert clips.get_names() == [previous_key[:16]]
