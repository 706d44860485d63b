import numpy as np
import onnx
import pytest
import torch
from lhotse import Fbank
from onnx import TensorProto, helper, numpy_helper

from helpers.ruler_models import NOISE_CLIPS
from tailtune.audio.batch import AudioBatch
from tailtune.compute import CPU_FP32
from tailtune.rulers.base import Heard
from tailtune.rulers.ctc import pad_clip
from tailtune.rulers.zipa import ZipaRuler, compute_filter_bank, join_tokens
from tailtune.text.g2p import phonemize_text

TOKENS = ["<blk>", "<sos/eos>", "<unk>", "▁", "a", "g", "t", "ʰ"]
FIRST_BAND = 60


def save_band_selector(directory):
    """Save a model with ZIPA's interface, whose logits are the filter bank bands from `FIRST_BAND` on."""
    (directory / "tokens.txt").write_text("".join(f"{token} {index}\n" for index, token in enumerate(TOKENS)))
    nodes = [
        helper.make_node("MatMul", ["x", "selection"], ["logits"]),
        helper.make_node("Identity", ["x_lens"], ["lengths"]),
    ]
    inputs = [
        helper.make_tensor_value_info("x", TensorProto.FLOAT, ["clips", "frames", 80]),
        helper.make_tensor_value_info("x_lens", TensorProto.INT64, ["clips"]),
    ]
    outputs = [
        helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["clips", "frames", len(TOKENS)]),
        helper.make_tensor_value_info("lengths", TensorProto.INT64, ["clips"]),
    ]
    selection = numpy_helper.from_array(np.eye(80, len(TOKENS), -FIRST_BAND, dtype=np.float32), "selection")
    graph = helper.make_graph(nodes, "zipa", inputs, outputs, [selection])
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, directory / "model.onnx")
    return directory


def test_filter_bank_matches_lhotse():
    for clip in map(pad_clip, NOISE_CLIPS):
        np.testing.assert_allclose(compute_filter_bank(clip), Fbank().extract(clip, 16000), atol=2e-3)


def test_zipa_ruler_decodes_greedily(tmp_path):
    ruler = ZipaRuler(str(save_band_selector(tmp_path)))
    results = ruler.recognize_batch(AudioBatch.from_clips(NOISE_CLIPS, 16000), CPU_FP32)
    for clip, result in zip(NOISE_CLIPS, results, strict=True):
        logits = compute_filter_bank(pad_clip(clip))[:, FIRST_BAND : FIRST_BAND + len(TOKENS)]
        label_ids = torch.from_numpy(logits).argmax(-1).unique_consecutive()
        expected = join_tokens((TOKENS[label_id], 0) for label_id in label_ids if label_id).phones
        assert expected
        assert result.phones == expected


@pytest.mark.parametrize(
    ("characters", "text", "language"),
    [
        ("tʃiːz▁kæts", "cheese cats", "en-us"),
        ("gaɪd", "guide", "en-us"),
        ("tsaɪt", "Zeit", "de"),
        ("kʰaːnaː", "खाना", "hi"),
    ],
)
def test_regrouping_converts_characters_to_espeak_phones(characters, text, language):
    expected = phonemize_text(text, language).phones
    hypothesis = join_tokens((character, 0) for character in characters)
    assert ZipaRuler().regrouped(hypothesis, expected).phones == expected


def test_regrouping_keeps_unexpected_affricate_and_uses_start_times():
    hypothesis = join_tokens(zip("tʃaɪ", (0, 1, 2, 3), strict=True))
    assert ZipaRuler().regrouped(hypothesis, ["t", "aɪ"]) == Heard(("tʃ", "aɪ"), (0, 2))
