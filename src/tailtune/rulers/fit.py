"""Fitting a CTC phone head on the features of a frozen encoder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn
from torch.nn import functional as F

from tailtune.compute import Compute, fork_seeded_rng
from tailtune.optimization import minimize_loss
from tailtune.rulers.ctc import pad_clip
from tailtune.rulers.head import PhoneHead, decode_phones

_BATCH_SIZE = 8
_WEIGHT_DECAY = 0.05
_CONVOLUTIONAL_HEAD_MAX_LR = 2e-3
_LINEAR_HEAD_MAX_LR = 3e-2


@dataclass(frozen=True)
class EncodedUtterance:
    """The encoder's output for one recording, and the reference phones."""

    features: Tensor  # [frames, width], in bf16 on the CPU
    phones: tuple[str, ...]


@torch.no_grad()
def encode_utterance(
    encoder: nn.Module, audio: np.ndarray, phones: tuple[str, ...], compute: Compute
) -> EncodedUtterance:
    """Encode `audio`, [samples] at 16 kHz, with the same padding as in recognition."""
    features = encoder(torch.from_numpy(pad_clip(audio))[None].to(compute.device))[0]
    return EncodedUtterance(features.to("cpu", torch.bfloat16), phones)


def fit_head(
    examples: Sequence[EncodedUtterance],
    inventory: Sequence[str],
    hidden_channels: int,
    epoch_count: int,
    compute: Compute,
    seed: int,
) -> PhoneHead:
    """Train a head whose label `i` is `inventory[i - 1]`, and return it frozen on the CPU."""
    label_ids = {phone: label_id for label_id, phone in enumerate(inventory, 1)}
    sorted_examples = sorted(examples, key=lambda example: len(example.features))  # to minimize padding
    batches = list(batched(sorted_examples, _BATCH_SIZE, strict=False))
    rng = np.random.default_rng(seed)
    batch_indices = np.concatenate([rng.permutation(len(batches)) for _ in range(epoch_count)])
    step_count = len(batch_indices)
    max_lr = _CONVOLUTIONAL_HEAD_MAX_LR if hidden_channels else _LINEAR_HEAD_MAX_LR
    with fork_seeded_rng(seed, compute.device):
        head = PhoneHead(examples[0].features.shape[1], len(inventory), hidden_channels).to(compute.device)
        optimizer = torch.optim.AdamW(head.parameters(), weight_decay=_WEIGHT_DECAY)
        scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr, total_steps=step_count)

        def compute_step_loss(step: int) -> Tensor:
            return _compute_ctc_loss(head, batches[batch_indices[step]], label_ids, compute)

        minimize_loss("the head", compute_step_loss, scheduler, step_count)
    return head.cpu().requires_grad_(False)


def _compute_ctc_loss(
    head: PhoneHead, batch: Sequence[EncodedUtterance], label_ids: Mapping[str, int], compute: Compute
) -> Tensor:
    features = nn.utils.rnn.pad_sequence([example.features for example in batch], batch_first=True)
    with compute.autocast():
        logits = head(features.to(compute.device, compute.dtype))
    return F.ctc_loss(
        logits.float().log_softmax(-1).transpose(0, 1),
        torch.tensor([label_ids[phone] for example in batch for phone in example.phones]),
        torch.tensor([len(example.features) for example in batch]),
        torch.tensor([len(example.phones) for example in batch]),
        zero_infinity=True,
    )


def compute_phone_error_rate(head: PhoneHead, inventory: Sequence[str], examples: Sequence[EncodedUtterance]) -> float:
    """Return the total edit distance of the greedy hypotheses, divided by the number of reference phones."""
    error_count = 0
    for example in examples:
        logits = head(example.features[None].float())[0]
        error_count += Levenshtein.distance(example.phones, decode_phones(logits, inventory).phones)
    return error_count / sum(len(example.phones) for example in examples)
