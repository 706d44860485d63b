import json

import pytest
from transformers import Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

from helpers.ruler_models import CTC_LABELS, NOISE_CLIPS, save_ctc_model
from tailtune.audio.batch import AudioBatch
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.rulers.ctc import pad_clip
from tailtune.rulers.w2v2p import CtcRuler, split_label_into_phones


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    return save_ctc_model(tmp_path_factory.mktemp("w2v2p"))


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("kh", "kʰ"),
        ("h", "h"),
        ("tS", "tʃ"),
        ("ɑːɹ", "ɑː ɹ"),
        ("t[", "t̪"),
        ("s.", "ʂ"),
        ("u:", "uː"),
        ("<unk>", ""),
        ("??", ""),
    ],
)
def test_split_label_converts_espeak_label_to_common_segmentation(label, expected):
    assert split_label_into_phones(label) == tuple(expected.split())


def test_ctc_ruler_matches_transformers_greedy_decoding(model_directory):
    model = Wav2Vec2ForCTC.from_pretrained(model_directory)
    extractor = Wav2Vec2FeatureExtractor()
    results = CtcRuler(str(model_directory)).recognize_batch(AudioBatch.from_clips(NOISE_CLIPS, 16000), CPU_FP32)
    for clip, result in zip(NOISE_CLIPS, results, strict=True):
        inputs = extractor(pad_clip(clip), sampling_rate=16000, return_tensors="pt").input_values
        label_ids = model(inputs).logits[0].argmax(-1).unique_consecutive()
        expected = tuple(phone for label_id in label_ids for phone in split_label_into_phones(CTC_LABELS[label_id]))
        assert expected
        assert result.phones == expected


def test_ctc_ruler_identity_is_equal_across_loads(model_directory):
    assert CtcRuler(str(model_directory)).identity == CtcRuler(str(model_directory)).identity


def test_ctc_ruler_rejects_letter_vocabulary(tmp_path):
    (tmp_path / "vocab.json").write_text(json.dumps({"<pad>": 0, "|": 1, "E": 2, "T": 3}))
    with pytest.raises(UserError, match="not IPA phones"):
        CtcRuler(str(tmp_path)).load()
