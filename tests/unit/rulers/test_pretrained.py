import pytest
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCTC

from helpers.ruler_models import save_ctc_model
from tailtune.errors import UserError
from tailtune.rulers.pretrained import load_complete_model


def save_model_without_weight(directory, weight_name):
    weights_path = save_ctc_model(directory) / "model.safetensors"
    weights = {name: weight.clone() for name, weight in load_file(weights_path).items()}
    del weights[weight_name]
    save_file(weights, weights_path, {"format": "pt"})
    return str(directory)


def test_load_complete_model_rejects_missing_weight(tmp_path):
    source = save_model_without_weight(tmp_path, "lm_head.bias")
    with pytest.raises(UserError, match=r"recognisers\.c: .* lacks the weight lm_head\.bias"):
        load_complete_model(AutoModelForCTC, source, "recognisers.c")


def test_load_complete_model_zeroes_missing_training_only_weight(tmp_path):
    source = save_model_without_weight(tmp_path, "wav2vec2.masked_spec_embed")
    model = load_complete_model(AutoModelForCTC, source, "recognisers.c")
    assert not model.wav2vec2.masked_spec_embed.any()
