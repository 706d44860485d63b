"""Frozen transformers speech encoders, truncated after the last layer that a head reads."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional as F

from tailtune.compute import hash_state_dict
from tailtune.errors import UserError
from tailtune.inference import convert_to_time_major, fold_weight_norm
from tailtune.rulers.pretrained import load_pretrained

FRAME_SECONDS = 0.02

# Do not rename the submodule attributes of these two classes: their order determines the `encoder_digest` of heads.


class WaveformEncoder(nn.Module):
    """wav2vec2 and models of the same architecture (HuBERT, WavLM, XLS-R)."""

    def __init__(self, model: Any, extractor: Any, layers: Sequence[int]) -> None:
        super().__init__()
        self.layers = tuple(layers)
        self.normalize = extractor.do_normalize
        self.convolutions = model.feature_extractor.conv_layers
        self.projection = model.feature_projection
        self.transformer = model.encoder
        self.transformer.layers = self.transformer.layers[: max(layers)]

    def forward(self, audio: Tensor) -> Tensor:
        """Encode `audio` [clips, samples] at 16 kHz to [clips, frames, features]."""
        if self.normalize:
            audio = F.layer_norm(audio, audio.shape[1:], eps=1e-7)
        audio = audio.to(self.projection.projection.weight.dtype)
        # One clip at a time: the first layers' output for a whole batch would not fit the CPU cache.
        features = torch.cat([self._convolve_clip(clip) for clip in audio])
        projected = _get_hidden_states(self.projection(features.transpose(1, 2)))
        layer_outputs: list[Tensor] = []

        def record_output(_module: nn.Module, _inputs: Any, output: Tensor | tuple[Tensor, ...]) -> None:
            layer_outputs.append(_get_hidden_states(output))

        hooks = [self.transformer.layers[layer - 1].register_forward_hook(record_output) for layer in self.layers]
        try:
            self.transformer(projected)
        finally:
            for hook in hooks:
                hook.remove()
        return torch.cat(layer_outputs, dim=-1)

    def _convolve_clip(self, clip: Tensor) -> Tensor:
        """Apply the convolutional feature extractor to `clip` [samples], giving [1, channels, frames]."""
        features = clip[None, None]
        for layer in self.convolutions:
            norm = getattr(layer, "layer_norm", None)
            if isinstance(norm, nn.GroupNorm):  # on 4-d input, it keeps the channels-last layout of the convolutions
                features = convert_to_time_major(layer.conv(features))
                features = layer.activation(norm(features).squeeze(2))
            else:
                features = layer(features)
        return features


class WhisperEncoder(nn.Module):
    """Whisper's encoder, without the usual padding of its input to 30 seconds."""

    filters: Tensor

    def __init__(self, model: Any, extractor: Any, layers: Sequence[int]) -> None:
        super().__init__()
        self.layers = tuple(layers)
        self.conv1 = model.encoder.conv1
        self.conv2 = model.encoder.conv2
        self.positions = model.encoder.embed_positions
        self.blocks = model.encoder.layers[: max(layers)]
        self.n_fft = extractor.n_fft
        self.hop_length = extractor.hop_length
        self.filters = torch.tensor(extractor.mel_filters.T, dtype=torch.float32)  # not a buffer, so it stays fp32

    def forward(self, audio: Tensor) -> Tensor:
        """Encode `audio` [clips, samples] at 16 kHz to [clips, frames, features]."""
        return self.encode_spectrogram(self.compute_spectrogram(audio))

    def compute_spectrogram(self, audio: Tensor) -> Tensor:
        """Convert `audio` [clips, samples] to a log-mel spectrogram [clips, bands, frames] in units of 40 dB."""
        window = torch.hann_window(self.n_fft, device=audio.device)
        spectrum = torch.stft(audio, self.n_fft, self.hop_length, window=window, return_complex=True)
        power = spectrum[..., :-1].abs().square()
        mel_power = self.filters.to(audio.device) @ power
        return (mel_power.clamp(min=1e-10).log10() + 4) / 4

    def encode_spectrogram(self, mel: Tensor) -> Tensor:
        """Encode `mel` [clips, bands, frames] to [clips, frames / 2, features], in equal chunks if it exceeds 30 s."""
        mel = torch.maximum(mel, mel.detach().amax(dim=(1, 2), keepdim=True) - 2)  # a dynamic range of 80 dB
        features = F.gelu(self.conv1(mel.to(self.positions.weight.dtype)))
        features = F.gelu(self.conv2(features)).transpose(1, 2)
        chunk_count = math.ceil(features.shape[1] / self.positions.num_embeddings)
        return torch.cat([self._apply_blocks(chunk) for chunk in features.chunk(chunk_count, dim=1)], dim=1)

    def _apply_blocks(self, features: Tensor) -> Tensor:
        hidden_states = features + self.positions.weight[: features.shape[1]]
        layer_outputs = []
        for layer, block in enumerate(self.blocks, 1):
            hidden_states = _get_hidden_states(block(hidden_states, None))
            if layer in self.layers:  # normalized, because the residual stream grows from layer to layer
                layer_outputs.append(F.layer_norm(hidden_states, hidden_states.shape[-1:]))
        return torch.cat(layer_outputs, dim=-1)


def _get_hidden_states(output: Tensor | tuple[Tensor, ...]) -> Tensor:
    return output[0] if isinstance(output, tuple) else output


@torch.inference_mode(False)  # the first use may be in inference mode, and training uses the same weights
def load_encoder(source: str, layers: Sequence[int], config_key: str) -> tuple[nn.Module, str]:
    """Return the encoder of the hub model or directory `source`, and the hash of its weights.

    The encoder concatenates the outputs of `layers`, which are numbered from 1, along the feature axis.
    """
    model = load_pretrained(transformers.AutoModel, source, config_key).float()
    model_type = model.config.model_type
    if model_type != "whisper" and not hasattr(model, "feature_projection"):
        raise UserError(f"{config_key}: {source} is a {model_type} model. Choose a wav2vec2-like or Whisper model.")
    layer_count = len(model.encoder.layers)
    if not layers or not all(1 <= layer <= layer_count for layer in layers):
        raise UserError(f"layers={list(layers)} is invalid: {source} has layers 1 to {layer_count}.")
    extractor = load_pretrained(transformers.AutoFeatureExtractor, source, config_key)
    encoder_class = WhisperEncoder if model_type == "whisper" else WaveformEncoder
    encoder = encoder_class(model, extractor, sorted(set(layers)))
    weights_hash = hash_state_dict(encoder)  # before folding, whose rounding differs between machines
    fold_weight_norm(encoder)
    return encoder.requires_grad_(False).eval(), weights_hash
