"""Losses that keep a VITS text encoder's output near the pretrained encoder's."""

import copy
from typing import override

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor

from tailtune.training.alignment import build_context_mask
from tailtune.training.context import TrainingContext
from tailtune.training.objectives.base import Objective
from tailtune.training.step import VitsStep
from tailtune.training.targets import TargetProvider
from tailtune.voices.vits.encoder import PackedEncoder


class EncoderDistillation(Objective):
    """The mean over tokens of the hidden states' relative squared distance and the prior's squared distance.

    Tokens within `context_width` of a trained row are exempt, so that the encoder can learn to read that row.
    """

    reaches = ("text_encoder",)

    def __init__(
        self,
        weight: NonNegativeFloat = 1.0,
        state_weight: NonNegativeFloat = 300.0,
        prior_weight: NonNegativeFloat = 30.0,
        context_width: PositiveInt = 4,
    ) -> None:
        super().__init__(weight)
        self.state_weight = state_weight
        self.prior_weight = prior_weight
        self.context_width = context_width

    @override
    def applies_to(self, context: TrainingContext) -> bool:
        return context.trains_any(*self.reaches)

    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        """Copy the text encoder as the frozen teacher."""
        encoder = context.voice.network.text_encoder
        self.row_ids = context.row_ids
        # The teacher shares the embedding, so that the loss does not constrain the rows.
        self.teacher = copy.deepcopy(encoder, {id(encoder.emb): encoder.emb})
        self.teacher.encoder.requires_grad_(False)
        self.teacher.proj.requires_grad_(False)

    @override
    def forward(self, step: VitsStep) -> Tensor:
        prior = step.prior
        with torch.no_grad():
            expected = PackedEncoder(self.teacher, prior.hidden.dtype)(step.ids)
        mask = torch.zeros(len(prior.hidden))
        for sequence_slice, ids in zip(prior.slices, step.ids, strict=True):
            mask[sequence_slice] = ~build_context_mask(ids, self.row_ids, self.context_width)
        expected_states = expected.hidden.float()
        state_distance = (prior.hidden.float() - expected_states).square().sum(1)
        distance = self.state_weight * state_distance / expected_states.square().sum(1).clamp(min=1e-6)
        prior_distance = (prior.mean - expected.mean) ** 2 + (prior.log_scale - expected.log_scale) ** 2
        distance += self.prior_weight * prior_distance.sum(1)
        return distance @ mask.to(distance.device) / sum(map(len, step.ids))


class DurationAnchor(EncoderDistillation):
    """Replaces the duration loss when a whole voice trains and its duration predictor cannot.

    That predictor reads the encoder's hidden states, so they must not drift. Such a voice also has a fitted
    posterior encoder, whose alignments on another speaker are too inaccurate to learn a better prior from.
    """

    @override
    def applies_to(self, context: TrainingContext) -> bool:
        trains_acoustics = context.trains_any("flow", "waveform_decoder")
        if not (trains_acoustics and super().applies_to(context)):
            return False
        return context.voice.parts["duration_posterior"] == "absent"
