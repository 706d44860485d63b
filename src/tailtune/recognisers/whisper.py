"""Word recognition with a transformers Whisper model."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import numpy as np
import torch
import transformers
from transformers.modeling_outputs import BaseModelOutput

from tailtune.compute import Compute, hash_state_dict
from tailtune.corpora.audio import ASR_SAMPLE_RATE
from tailtune.errors import UserError
from tailtune.inference import Float32Linear, InferenceModelCache, fold_weight_norm
from tailtune.recognisers.attention import ATTENTION_IMPLEMENTATION
from tailtune.rulers.pretrained import load_complete_model, load_tokenizer
from tailtune.storage.hashing import compute_hash
from tailtune.storage.hub import fetch_model_file

_BATCH_SIZE = 16
_PROMPT_TOKEN_COUNT = 4
_WHISPER_LANGUAGE_CODES = {"cmn": "zh", "nb": "no"}  # by espeak-ng code, where they differ


class WhisperRecognizer:
    """Decodes greedily, without timestamps.

    `source` is a hub name or directory, and `config_key` is the key to name in errors.
    """

    def __init__(self, source: str, config_key: str = "source") -> None:
        fetch_model_file(source, config_key, "generation_config.json")  # absent if only a ruler has used the model
        self.processor = load_tokenizer(
            transformers.WhisperProcessor, source, config_key, "tokenizer.json", "vocab.json"
        )
        model = load_complete_model(transformers.AutoModelForSpeechSeq2Seq, source, config_key).float()
        generation_config = model.generation_config
        self.name = Path(source).name
        self.window = float(self.processor.feature_extractor.chunk_length)
        self.identity = compute_hash(
            hash_state_dict(model), generation_config.suppress_tokens, generation_config.begin_suppress_tokens
        )[:16]
        self.english_only = not getattr(generation_config, "is_multilingual", False)
        self._language_tokens = {"<|en|>"} if self.english_only else set(generation_config.lang_to_id)
        fold_weight_norm(model)
        model.set_attn_implementation(ATTENTION_IMPLEMENTATION)
        model.proj_out = Float32Linear(model.proj_out)
        self._model_copies = InferenceModelCache(model)

    @torch.inference_mode()
    def transcribe(self, clips: Sequence[np.ndarray], language: str, compute: Compute) -> list[str]:
        """Return the transcript of each clip. Raise `UserError` if the model has no token for `language`."""
        language = _WHISPER_LANGUAGE_CODES.get(language, language)
        if f"<|{language}|>" not in self._language_tokens:
            raise UserError(f"{self.name} does not know the language {language}. Choose another recognizer.")
        model = self._model_copies.get(compute)
        prompt_options = {} if self.english_only else {"language": language, "task": "transcribe"}
        # Clips of similar length need a similar number of decoding steps.
        sorted_indices = sorted(range(len(clips)), key=lambda index: len(clips[index]))
        texts: dict[int, str] = {}
        for indices in batched(sorted_indices, _BATCH_SIZE, strict=False):
            hidden_states = torch.cat([self._encode_clip(clips[index], compute) for index in indices])
            token_ids = model.generate(
                encoder_outputs=BaseModelOutput(hidden_states),
                num_beams=1,
                do_sample=False,
                return_timestamps=False,
                force_unique_generate_call=True,
                max_new_tokens=model.config.max_target_positions - _PROMPT_TOKEN_COUNT,
                **prompt_options,
            )
            batch_texts = self.processor.batch_decode(token_ids, skip_special_tokens=True)
            texts.update(zip(indices, batch_texts, strict=True))
        return [texts[index] for index in range(len(clips))]

    def _encode_clip(self, clip: np.ndarray, compute: Compute) -> torch.Tensor:
        """Encode one clip to [1, frames, features]. The activations of a batch would not fit the CPU cache."""
        mel = self.processor.feature_extractor(clip, sampling_rate=ASR_SAMPLE_RATE, return_tensors="pt").input_features
        encoder = self._model_copies.get(compute).get_encoder()
        return encoder(mel.to(compute.device, compute.dtype)).last_hidden_state
