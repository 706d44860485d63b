"""Rulers and word recognizers load their weights at first use, and a FLEURS floor is measured only once."""

import pickle
from functools import partial

import numpy as np
import pytest

from helpers.corpus_files import TONE, write_fleurs
from helpers.fakes import HashRuler
from helpers.ruler_models import NOISE_CLIPS, save_ctc_model
from tailtune.audio.batch import AudioBatch
from tailtune.compute import CPU_FP32, hash_state_dict
from tailtune.errors import UserError
from tailtune.probing.floors import find_floors, load_fleurs_floors
from tailtune.probing.scoring import Scorer
from tailtune.probing.verifier import Verifier
from tailtune.recognisers.load import load_recognisers
from tailtune.rulers.head import HeadRuler
from tailtune.rulers.w2v2p import CtcRuler
from tailtune.rulers.zipa import ZipaRuler
from tailtune.settings import Words
from tailtune.storage.cache import Cache
from tailtune.storage.hub import DownloadDisabledError, disable_downloads


@pytest.fixture
def create_verifier(tmp_path):
    return partial(Verifier, sentences=[], spellings=Words().spellings, compute=CPU_FP32, cache=Cache(tmp_path))


def test_scorer_requests_downloads_only_on_load_and_lists_all(tmp_path):
    downloads = []
    with disable_downloads(downloads):
        rulers = [HeadRuler(encoder="missing/head"), CtcRuler("missing/ctc"), ZipaRuler("missing/zipa")]
        scorer = Scorer(rulers, "en-us", CPU_FP32, Cache(tmp_path))
        assert rulers[0].identity == HeadRuler().identity
        assert downloads == []
        with pytest.raises(DownloadDisabledError):
            scorer.load()
    assert downloads == ["missing/head", "missing/ctc", "missing/zipa"]


def test_verifier_requests_downloads_only_on_load_and_lists_all(create_verifier):
    downloads = []
    with disable_downloads(downloads):
        verifier = create_verifier(load_recognisers("missing/model", "pocketsphinx", "other/model"), language="en-us")
        assert downloads == []
        with pytest.raises(DownloadDisabledError):
            verifier.load()
    assert downloads == ["missing/model", "other/model"]


@pytest.mark.parametrize(
    ("source", "language", "message"), [("missing/a", "en-us", "are the same"), ("missing/c", "de", "English only")]
)
def test_verifier_validates_recognizers_with_downloads_disabled(source, language, message, create_verifier):
    with disable_downloads([]), pytest.raises(UserError, match=message):
        create_verifier(load_recognisers("missing/a", "pocketsphinx", source), language=language).load()


def test_ruler_loaded_by_recognition_is_picklable_and_usable_in_training():
    ruler = HeadRuler("whisper")
    audio = AudioBatch.from_clips([np.random.default_rng(0).uniform(-0.5, 0.5, 8000)], 16000)
    expected = ruler.recognize_batch(audio, CPU_FP32)
    assert not any(weight.is_inference() for weight in ruler.encoder.parameters())
    assert pickle.loads(pickle.dumps(ruler)).recognize_batch(audio, CPU_FP32) == expected


def test_cached_encoder_loads_without_hub_request(ruler, monkeypatch):
    def fail_request(*_, **__):
        pytest.fail("the hub was queried for a cached model")

    ruler.load()
    monkeypatch.setattr("huggingface_hub.file_download.get_hf_file_metadata", fail_request)
    assert hash_state_dict(HeadRuler().encoder) == hash_state_dict(ruler.encoder)


def test_fleurs_floor_is_not_measured_with_downloads_disabled(tmp_path):
    root = write_fleurs(tmp_path / "en_us", "Ten.", [TONE, TONE])
    scorer = Scorer([HashRuler()], "en-us", CPU_FP32, Cache(tmp_path / "cache"))
    downloads = []
    with disable_downloads(downloads), pytest.raises(DownloadDisabledError):
        load_fleurs_floors(scorer, root)
    assert downloads == ["the floor on FLEURS dev and test"]
    (expected,) = load_fleurs_floors(scorer, root)
    with disable_downloads([]):
        assert load_fleurs_floors(scorer, root)[0].header == expected.header


def test_fleurs_floor_is_measured_on_request_and_then_cached(tmp_path, monkeypatch):
    root = write_fleurs(tmp_path / "hi_in", "मत खाना", NOISE_CLIPS[:2])
    ruler = CtcRuler(str(save_ctc_model(tmp_path / "model")))
    scorer = Scorer([ruler], "hi", CPU_FP32, Cache(tmp_path / "cache"))
    with pytest.raises(UserError, match="floor=fleurs"):
        find_floors(scorer)
    floor = find_floors(scorer, ["fleurs"], root)["w2v2p"]
    assert set(floor.counts["letter"]) == set("मतख")
    assert floor.header["corpus"]["utterances"] == 2
    monkeypatch.setattr("tailtune.probing.floors.score_recordings", lambda *_: pytest.fail("measured twice"))
    assert find_floors(scorer, ["fleurs"], root)["w2v2p"].header == floor.header
