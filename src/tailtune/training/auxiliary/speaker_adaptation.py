"""A linear model of how other speakers' latents differ from a voice's prior.

The difference lies mostly along a few directions. Under the plain KL loss, a row would follow those directions instead
of encoding its phone. The transform is therefore estimated on frames far from the trained rows, and whitens them.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from tailtune.corpora.base import Utterance
from tailtune.errors import UserError
from tailtune.training.alignment import build_context_mask, search_monotonic_alignment
from tailtune.training.data import Example
from tailtune.training.targets import TargetProvider
from tailtune.voices.vits.encoder import PackedEncoder, Prior


@dataclass(frozen=True)
class SpeakerAdaptationTransform:
    """Models a latent as its recording's offset, plus a linear map of the prior's mean, plus Gaussian noise."""

    offsets: dict[str, Tensor]  # by utterance id
    mapping: Tensor  # [channels, channels]
    whitening: Tensor  # [channels, channels]

    def whiten(self, utterance: Utterance, frames: Tensor) -> Tensor:
        """Map latents [frames, channels] to the space in which the noise is white."""
        return (frames - self.offsets[utterance.id]) @ self.whitening

    def adapt_prior(self, prior: Prior) -> Prior:
        """Map the voice's prior to the space of `whiten`, where it has unit variance."""
        mean = prior.mean @ (self.mapping @ self.whitening).to(prior.mean.device)
        return replace(prior, mean=mean, log_scale=torch.zeros_like(mean))


@torch.no_grad()
def fit_speaker_adaptation(
    encoder: PackedEncoder,
    examples: Sequence[Example],
    targets: TargetProvider,
    row_ids: Collection[int],
    *,
    excluded_width: int,
    realignments: int,
    ridge: float,
    shrinkage: float,
) -> SpeakerAdaptationTransform:
    """Fit on the frames aligned to tokens more than `excluded_width` from a trained row. Only moments are accumulated.

    `ridge`, in frames, regularizes the map toward the identity. `shrinkage` is the fraction of the mean variance
    that is added in every direction. The fit is repeated `realignments` times, on the alignment of the previous fit.
    """
    channel_count = len(encoder.projection[1]) // 2
    identity = torch.eye(channel_count, dtype=torch.float64)
    zero_offsets = {example.utterance.id: torch.zeros(()) for example in examples}
    transform = SpeakerAdaptationTransform(zero_offsets, identity.float(), identity.float())
    for _ in range(realignments + 1):
        centers = {}
        moments = torch.zeros(2 * channel_count, 2 * channel_count, dtype=torch.float64)
        frame_count = 0
        for example in examples:
            prior = encoder([example.ids])
            frames = targets.get(example.utterance, 0).frames
            whitened = transform.whiten(example.utterance, frames).to(prior.mean.device)
            alignment = search_monotonic_alignment(transform.adapt_prior(prior), [whitened]).cpu()
            pairs = torch.cat([prior.mean.cpu()[alignment], frames], dim=1).double()
            included = pairs[~build_context_mask(example.ids, row_ids, excluded_width)[alignment]]
            center = (included if len(included) else pairs).mean(0)
            centers[example.utterance.id] = center
            moments += (included - center).T @ (included - center)
            frame_count += len(included)
        if frame_count < channel_count:
            raise UserError(
                f"recipe=repair has too little speech for speaker adaptation: {frame_count} frames are more than "
                f"excluded_width={excluded_width} tokens from a trained letter, and {channel_count} are required. "
                "Use longer or more recordings, or fewer letters."
            )
        prior_moments, cross_moments = moments[:channel_count].chunk(2, dim=1)
        mapping = torch.linalg.solve(prior_moments + ridge * identity, cross_moments + ridge * identity)
        to_residual = torch.cat([-mapping, identity])  # maps a pair to the latent minus the mapped mean
        variances, directions = torch.linalg.eigh(to_residual.T @ moments @ to_residual / frame_count)
        whitening = directions / (variances + shrinkage * variances.mean()).sqrt()
        offsets = {utterance_id: (center @ to_residual).float() for utterance_id, center in centers.items()}
        transform = SpeakerAdaptationTransform(offsets, mapping.float(), whitening.float())
    return transform
