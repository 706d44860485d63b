"""A trainable F5-TTS voice.

The network receives token ids and an explicit duration, because upstream's text processing treats an added symbol
differently from a letter.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, override

import numpy as np
import torch
from torch import Tensor, nn

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute, fork_seeded_rng, hash_state_dict
from tailtune.storage.hashing import compute_hash
from tailtune.voices.base import Line
from tailtune.voices.trainable import TrainableVoice

_SYNTHESIS_VERSION = 1
# The defaults of upstream's inference pipeline.
_GUIDANCE_STRENGTH = 2.0
_SWAY_COEFFICIENT = -1.0
_MIN_REFERENCE_RMS = 0.1  # a quieter reference is amplified to this level

_MIN_CLIP_SECONDS = 1.0
HOP_LENGTH = 256


@dataclass(eq=False, kw_only=True)
class F5Voice(TrainableVoice):
    """A voice whose `network` is upstream's `CFM`. It synthesizes each line as the continuation of `reference`.

    Token ids are row indices of the embedding table. They exceed upstream's by 1, because row 0 is the filler token.
    """

    EMBEDDING = "transformer.text_embed.text_embed"
    ADAM_DEFAULTS: ClassVar[Mapping[str, Any]] = {"betas": (0.9, 0.999), "eps": 1e-8}
    GRADIENT_CLIP_VAL = 1.0
    max_batch_size = 1  # each clip is cached at once, so an interruption loses at most one

    vocoder: Any
    reference: np.ndarray
    reference_text: str
    steps: int

    @property
    @override
    def row_scale(self) -> float:
        return 1.0

    @override
    def get_scope_modules(self, scope: str) -> list[nn.Module]:
        return [self.network.transformer.text_embed if scope == "text_encoder" else self.network]

    @contextmanager
    def use_seeded_network(self, compute: Compute, seed: int) -> Iterator[Any]:
        """Yield the network under autocast, with the global random generators seeded. Restore their state on exit."""
        try:
            with fork_seeded_rng(seed, compute.device), compute.autocast():
                yield self.network.to(compute.device)
        finally:
            vars(self.network.transformer).pop("_cache_local", None)  # it can be neither copied nor pickled

    def compute_mel(self, audio: np.ndarray) -> Tensor:
        """Compute the log mel spectrogram of a waveform at `sample_rate`, [frames, mels]."""
        return self.network.mel_spec.extractor(torch.from_numpy(audio)[None])[0].T

    @override
    def keys(self, lines: Sequence[Line], compute: Compute) -> list[str]:
        weights = self.get_weights()
        table = weights.pop(f"{self.EMBEDDING}.weight")
        shared_rows = table[[0, *self._encode_prompt()]]  # every line uses the filler's row and the prompt's
        tensors = [shared_rows, *(weights[name] for name in sorted(weights))]
        model_hash = compute_hash(
            *(tensor.numpy() for tensor in tensors),
            self.reference,
            [_SYNTHESIS_VERSION, self.identity, hash_state_dict(self.vocoder), self.steps, compute.label],
        )
        return [
            compute_hash(cache_key, self.estimate_frame_count(line))
            for cache_key, line in zip(self._compute_cache_keys(lines, model_hash), lines, strict=True)
        ]

    def _encode_prompt(self) -> list[int]:
        return self.front_end.encode(self.reference_text + " ")

    def estimate_frame_count(self, line: Line) -> int:
        """Return a line's duration in mel frames, from the reference's frames per token, ignoring `line.respell`.

        Upstream counts UTF-8 bytes instead of tokens, which would lengthen a line with an added symbol.
        """
        frames_per_token = len(self.reference) / HOP_LENGTH / len(self.front_end.encode(self.reference_text))
        frame_count = frames_per_token * len(self.front_end.encode(line.text))
        return math.ceil(max(frame_count, _MIN_CLIP_SECONDS * self.sample_rate / HOP_LENGTH))

    def sample_mel(self, line: Line, compute: Compute) -> Tensor:
        """Sample a mel spectrogram, [frames, mels]. Lines are not batched, because padding changes the output."""
        reference_rms = float(np.sqrt(np.mean(self.reference**2)))
        gain = max(_MIN_REFERENCE_RMS / reference_rms, 1)
        prompt_mel = self.compute_mel(self.reference * gain)[None].to(compute.device)
        prompt_frames = prompt_mel.shape[1]
        ids = self._encode_prompt() + self.front_end.encode(line.text, line.respell)
        with self.use_seeded_network(compute, line.seed) as network:
            mel, _ = network.sample(
                prompt_mel,
                torch.tensor([ids], device=compute.device) - 1,
                prompt_frames + self.estimate_frame_count(line),
                steps=self.steps,
                cfg_strength=_GUIDANCE_STRENGTH,
                sway_sampling_coef=_SWAY_COEFFICIENT,
            )
        return mel[0, prompt_frames:].float()

    @override
    def synthesize_batch(self, lines: Sequence[Line], compute: Compute) -> AudioBatch:
        vocoder = self.vocoder.to(compute.device)
        clips = [vocoder(self.sample_mel(line, compute).T[None])[0].cpu().numpy() for line in lines]
        return AudioBatch.from_clips(clips, self.sample_rate)
