"""Monotonic alignment search, and the VITS loss terms that depend on the alignment."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from monotonic_alignment_search import maximum_path
from scipy.ndimage import binary_dilation
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tailtune.voices.vits.encoder import Prior


@torch.no_grad()
def search_monotonic_alignment(prior: Prior, latents: Sequence[Tensor]) -> Tensor:
    """Return each frame's position in the packed `prior` under the most likely monotonic alignment.

    Each of `latents` is [frames, channels]. The result is [frames], over all latents in order.
    """
    # Up to a constant, the Gaussian log-likelihood of a frame z is weights · [z², z] + offset.
    precision = torch.exp(-2 * prior.log_scale)
    weights = torch.cat([-0.5 * precision, prior.mean * precision], dim=1)
    offsets = (-prior.log_scale - 0.5 * prior.mean.square() * precision).sum(1, keepdim=True)
    alignments = []
    for sequence_slice, latent in zip(prior.slices, latents, strict=True):
        statistics = torch.cat([latent.square(), latent], dim=1).T
        log_likelihood = torch.addmm(offsets[sequence_slice], weights[sequence_slice], statistics)[None]
        durations = maximum_path(log_likelihood, torch.ones_like(log_likelihood))[0].sum(1).long()
        positions = torch.arange(sequence_slice.start, sequence_slice.stop, device=latent.device)
        alignments.append(positions.repeat_interleave(durations))
    return torch.cat(alignments)


def build_context_mask(ids: Sequence[int], row_ids: Collection[int], context_width: int) -> Tensor:
    """Return a boolean mask of the positions of `ids` within `context_width` (at least 1) of one of `row_ids`."""
    return torch.from_numpy(binary_dilation(np.isin(ids, list(row_ids)), iterations=context_width))


def compute_frame_kl(prior: Prior, latents: Sequence[Tensor], alignment: Tensor) -> Tensor:
    """Return log σ_p − ½ + (z − μ_p)² / 2σ_p², summed over channels, as [frames].

    The posterior's term −log σ_q is omitted.
    """
    mean = prior.mean.index_select(0, alignment)
    inverse_scale = torch.exp(-prior.log_scale).index_select(0, alignment)
    squared_distance = ((torch.cat(list(latents)) - mean) * inverse_scale).square().sum(1)
    return (prior.log_scale - 0.5).sum(1).index_select(0, alignment) + 0.5 * squared_distance


def compute_duration_loss(predictor: Any, prior: Prior, alignment: Tensor, speaker: Tensor | None) -> Tensor:
    """Return the duration predictor's mean loss per token on the aligned frame counts. Its inputs are detached.

    The loss is a negative log-likelihood for a stochastic predictor, and otherwise the squared error of log durations.
    """

    def unpack_and_pad(packed: Tensor) -> Tensor:
        return pad_sequence([packed[sequence_slice] for sequence_slice in prior.slices], batch_first=True).mT

    hidden = unpack_and_pad(prior.hidden.detach().float())
    durations = unpack_and_pad(torch.bincount(alignment, minlength=len(prior.hidden))[:, None].float())
    mask = (durations > 0).float()
    speaker = speaker.detach() if speaker is not None and hasattr(predictor, "cond") else None
    if hasattr(predictor, "flows"):
        return predictor(hidden, mask, durations, g=speaker).sum() / mask.sum()
    return (predictor(hidden, mask, speaker) - (durations + 1e-6).log() * mask).square().sum() / mask.sum()
