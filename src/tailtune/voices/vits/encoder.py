"""VITS's text encoder on packed sequences. It uses the weights of coqui's module and computes the same function.

Sequences are concatenated in one [positions, channels] matrix, separated by zeros, so the convolutions, which are
nearly all of the computation, process almost no padding. Only attention operates on a padded batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from tailtune.inference import convert_to_time_major

# Lengths are rounded up to these multiples, because oneDNN compiles kernels for each new shape.
_PACKED_LENGTH_MULTIPLE = 32
_PADDED_LENGTH_MULTIPLE = 8
_MASKED_SCORE = -1e4


class AffineWeights(NamedTuple):
    """The parameters of a convolution or a layer norm."""

    weight: Tensor
    bias: Tensor


@dataclass(frozen=True)
class Prior:
    """The encoder's outputs for packed sequences, each [positions, channels]. `slices` has one entry per sequence."""

    hidden: Tensor
    mean: Tensor
    log_scale: Tensor
    slices: list[slice]


class _Packing:
    """The masks of one batch, and the indices that convert between its packed and its padded layout.

    `gap` zeros follow each packed sequence. Keys at most `window` tokens from a query have a relative embedding.
    """

    def __init__(
        self, sequences: Sequence[Sequence[int]], gap: int, window: int, dtype: torch.dtype, device: torch.device
    ) -> None:
        lengths = np.array([len(sequence) for sequence in sequences])
        starts = np.r_[0, np.cumsum(lengths + gap)]
        packed_length = round_up_to_multiple(int(starts[-1]), _PACKED_LENGTH_MULTIPLE)
        padded_length = round_up_to_multiple(int(lengths.max()), _PADDED_LENGTH_MULTIPLE)
        token_indices = np.arange(padded_length)
        is_token = token_indices < lengths[:, None]  # [sequences, tokens]
        # Padding reads the last packed position, which is never a token.
        to_padded = np.where(is_token, starts[:-1, None] + token_indices, packed_length - 1)
        token_positions = to_padded[is_token]
        ids, to_packed, mask = np.zeros((3, packed_length), dtype=np.int64)
        ids[token_positions] = np.concatenate(sequences)
        to_packed[token_positions] = np.flatnonzero(is_token)
        mask[token_positions] = 1
        key_bias = np.where(is_token, 0, _MASKED_SCORE)
        window_indices = token_indices[:, None] + np.arange(-window, window + 1)
        window_mask = (window_indices >= 0) & (window_indices < padded_length)

        def convert_array(array: np.ndarray, tensor_dtype: torch.dtype = torch.long) -> Tensor:
            return torch.as_tensor(array, dtype=tensor_dtype, device=device)

        self.padded_shape = (len(sequences), padded_length)
        self.slices = [slice(start, start + length) for start, length in zip(starts[:-1], lengths, strict=True)]
        self.ids = convert_array(ids)  # [positions]
        self.mask = convert_array(mask[:, None], dtype)  # [positions, 1]
        self.to_padded = convert_array(to_padded.ravel())  # [sequences * tokens]
        self.to_packed = convert_array(to_packed)  # [positions]
        self.key_bias = convert_array(key_bias[:, None, None, :], dtype)  # [sequences, 1, 1, tokens]
        self.window_indices = convert_array(window_indices.clip(0, padded_length - 1))  # [tokens, 2 * window + 1]
        self.window_mask = convert_array(window_mask, dtype)  # [tokens, 2 * window + 1]


@dataclass(frozen=True)
class _LayerWeights:
    """The weights of one transformer layer. The attention scale is folded into the queries of `qkv_projection`."""

    qkv_projection: AffineWeights
    output_projection: AffineWeights
    relative_keys: Tensor  # [head channels, 2 * window + 1]
    relative_values: Tensor  # [2 * window + 1, head channels]
    attention_norm: AffineWeights
    ffn_input: AffineWeights
    ffn_output: AffineWeights
    ffn_norm: AffineWeights


class PackedEncoder:
    """A snapshot of the text encoder's weights in `dtype`. Gradients propagate to those that are trainable.

    The embedding is read at each call, so an instance stays valid while only embedding rows change.
    """

    def __init__(self, encoder: Any, dtype: torch.dtype) -> None:
        transformer = encoder.encoder
        self.embedding = encoder.emb
        self.head_count = transformer.num_heads
        self.window = transformer.rel_attn_window_size
        self.language_vector: Tensor | None = getattr(transformer, "language_vector", None)  # [1, channels]
        self.gap = max(transformer.kernel_size // 2, 1)  # so that no convolution spans two sequences
        self.projection = _convert_convolution(encoder.proj.weight, encoder.proj.bias, dtype)
        self.layers = [_convert_layer(transformer, index, dtype) for index in range(len(transformer.attn_layers))]

    def __call__(self, sequences: Sequence[Sequence[int]], dropout: float = 0.0) -> Prior:
        """Encode sequences of token ids. The prior's `mean` and `log_scale` are float32, and `hidden` is in `dtype`."""
        dtype = self.projection.bias.dtype
        packing = _Packing(sequences, self.gap, self.window, dtype, self.projection.bias.device)
        hidden = self.embedding(packing.ids)
        hidden = hidden * hidden.shape[1] ** 0.5
        if self.language_vector is not None:
            hidden = torch.cat([hidden, self.language_vector.expand(len(hidden), -1)], dim=1)
        hidden = hidden.to(dtype)
        norm_shape = hidden.shape[1:]
        for layer in self.layers:
            branch = self._apply_attention(_apply_convolution(hidden, layer.qkv_projection), layer, packing, dropout)
            branch = _apply_convolution(branch, layer.output_projection)
            hidden = F.layer_norm(hidden + F.dropout(branch, dropout), norm_shape, *layer.attention_norm) * packing.mask
            branch = F.dropout(_apply_convolution(hidden, layer.ffn_input).relu(), dropout) * packing.mask
            branch = _apply_convolution(branch, layer.ffn_output)
            hidden = F.layer_norm(hidden + F.dropout(branch, dropout), norm_shape, *layer.ffn_norm)
        mean, log_scale = _apply_convolution(hidden, self.projection).float().chunk(2, dim=1)
        return Prior(hidden, mean, log_scale, packing.slices)

    def _apply_attention(self, qkv: Tensor, layer: _LayerWeights, packing: _Packing, dropout: float) -> Tensor:
        """Apply self-attention with relative positions: [positions, 3 * channels] to [positions, channels]."""
        padded = qkv.index_select(0, packing.to_padded).view(*packing.padded_shape, 3, self.head_count, -1)
        queries, keys, values = padded.permute(2, 0, 3, 1, 4).contiguous()  # [sequences, heads, tokens, head channels]
        window_indices = packing.window_indices.expand(*queries.shape[:2], -1, -1)
        scores = (queries @ keys.mT).add_(packing.key_bias)
        scores.scatter_add_(-1, window_indices, (queries @ layer.relative_keys) * packing.window_mask)
        weights = F.dropout(scores.softmax(-1), dropout)
        output = weights @ values + (weights.gather(-1, window_indices) * packing.window_mask) @ layer.relative_values
        return output.transpose(1, 2).flatten(2).flatten(0, 1).index_select(0, packing.to_packed)


def round_up_to_multiple(length: int, multiple: int) -> int:
    """Return the smallest multiple of `multiple` that is at least `length`."""
    return (length + multiple - 1) // multiple * multiple


def _convert_layer(transformer: Any, index: int, dtype: torch.dtype) -> _LayerWeights:
    attention = transformer.attn_layers[index]
    attention_norm = transformer.norm_layers_1[index]
    ffn = transformer.ffn_layers[index]
    ffn_norm = transformer.norm_layers_2[index]
    scale = attention.k_channels**-0.5
    qkv_weight = torch.cat([attention.conv_q.weight * scale, attention.conv_k.weight, attention.conv_v.weight])
    qkv_bias = torch.cat([attention.conv_q.bias * scale, attention.conv_k.bias, attention.conv_v.bias])
    return _LayerWeights(
        qkv_projection=_convert_convolution(qkv_weight, qkv_bias, dtype),
        output_projection=_convert_convolution(attention.conv_o.weight, attention.conv_o.bias, dtype),
        relative_keys=attention.emb_rel_k[0].T.to(dtype),
        relative_values=attention.emb_rel_v[0].to(dtype),
        attention_norm=AffineWeights(attention_norm.gamma.to(dtype), attention_norm.beta.to(dtype)),
        ffn_input=_convert_convolution(ffn.conv_1.weight, ffn.conv_1.bias, dtype),
        ffn_output=_convert_convolution(ffn.conv_2.weight, ffn.conv_2.bias, dtype),
        ffn_norm=AffineWeights(ffn_norm.gamma.to(dtype), ffn_norm.beta.to(dtype)),
    )


def _convert_convolution(weight: Tensor, bias: Tensor, dtype: torch.dtype) -> AffineWeights:
    return AffineWeights(convert_to_time_major(weight.to(dtype)), bias.to(dtype))


def _apply_convolution(hidden: Tensor, convolution: AffineWeights) -> Tensor:
    """Convolve [positions, channels] along its positions. On a CPU this is also faster than a matrix product."""
    weight, bias = convolution
    output = F.conv2d(hidden[None, None].permute(0, 3, 1, 2), weight, bias, padding=(0, weight.shape[-1] // 2))
    return output.permute(0, 2, 3, 1).flatten(0, 2)
