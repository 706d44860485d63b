"""Attention for transformers' models. On a CPU in bf16, matmul is 2 to 4 times as fast as torch's fused kernel."""

from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

ATTENTION_IMPLEMENTATION = "tailtune"


def _compute_attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """Map inputs [clips, heads, steps, channels] to the output [clips, steps, heads, channels], without weights."""
    if not (query.is_cpu and query.dtype == torch.bfloat16 and mask is None and not module.is_causal):
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    query = query * options["scaling"]
    if query.shape[2] < key.shape[2]:
        output = _attend(query, key, value)
    else:  # one head at a time, so that its scores fit the CPU cache
        queries, keys, values = (tensor.flatten(0, 1).contiguous() for tensor in (query, key, value))
        output = torch.stack(list(map(_attend, queries, keys, values, strict=True))).view(query.shape)
    return output.transpose(1, 2).contiguous(), None


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return (query @ key.mT).softmax(-1) @ value


AttentionInterface.register(ATTENTION_IMPLEMENTATION, _compute_attention)
AttentionMaskInterface.register(ATTENTION_IMPLEMENTATION, sdpa_mask)
