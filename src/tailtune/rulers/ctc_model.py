"""Inference with a transformers CTC model, whose labels may be phones or letters."""

import numpy as np
import torch
import transformers
from torch import Tensor

from tailtune.compute import Compute, hash_state_dict
from tailtune.corpora.audio import ASR_SAMPLE_RATE
from tailtune.inference import Float32Linear, InferenceModelCache, fold_weight_norm
from tailtune.rulers.pretrained import load_complete_model, load_pretrained


class CtcModel:
    """A frozen CTC model and its feature extractor.

    `source` is a hub name or directory, and `config_key` is the key to name in errors.
    """

    def __init__(self, source: str, config_key: str) -> None:
        self.extractor = load_pretrained(transformers.AutoFeatureExtractor, source, config_key)
        model = load_complete_model(transformers.AutoModelForCTC, source, config_key).float()
        self.weights_hash = hash_state_dict(model)
        self.blank_id = model.config.pad_token_id
        fold_weight_norm(model)
        if isinstance(getattr(model, "lm_head", None), torch.nn.Linear):
            model.lm_head = Float32Linear(model.lm_head)
        self._model_copies = InferenceModelCache(model)

    @torch.inference_mode()
    def compute_logits(self, audio: np.ndarray, compute: Compute) -> Tensor:
        """Map `audio` [clips, samples] at 16 kHz to logits [clips, frames, labels]."""
        model = self._model_copies.get(compute)
        inputs = self.extractor(list(audio), sampling_rate=ASR_SAMPLE_RATE, return_tensors="pt")[model.main_input_name]
        return model(inputs.to(compute.device, compute.dtype)).logits
