"""A small random CTC phone model, and noise clips to recognize."""

import json

import numpy as np
import torch
from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

# Two of the clips have the same padded length, and so share a batch.
NOISE_CLIPS = [0.1 * np.random.default_rng(0).standard_normal(size, np.float32) for size in (9000, 16000, 9100)]
CTC_LABELS = ["<pad>", "<s>", "</s>", "<unk>", "t", "kh", "ɑːɹ", "tS", "a", "m"]


def save_ctc_model(directory):
    config = Wav2Vec2Config(
        vocab_size=len(CTC_LABELS),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        conv_dim=[16] * 7,
        feat_extract_norm="layer",
        do_stable_layer_norm=True,
    )
    torch.manual_seed(0)
    Wav2Vec2ForCTC(config).save_pretrained(directory)
    Wav2Vec2FeatureExtractor().save_pretrained(directory)
    (directory / "vocab.json").write_text(json.dumps({label: index for index, label in enumerate(CTC_LABELS)}))
    return directory
