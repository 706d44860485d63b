"""The KL loss for recordings of other speakers than the voice's."""

from typing import override

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from tailtune.errors import UserError
from tailtune.training.alignment import build_context_mask, compute_frame_kl, search_monotonic_alignment
from tailtune.training.auxiliary.speaker_adaptation import fit_speaker_adaptation
from tailtune.training.context import TrainingContext
from tailtune.training.objectives.base import Objective
from tailtune.training.step import VitsStep
from tailtune.training.targets import TargetProvider
from tailtune.voices.vits.voice import VitsVoice


class SpeakerAdaptedKL(Objective):
    """The mean KL loss, under a speaker adaptation transform, of the frames within `context_width` tokens of a row.

    The other arguments are those of `fit_speaker_adaptation`.
    """

    reaches = ("text_encoder",)

    def __init__(
        self,
        weight: NonNegativeFloat = 1.0,
        context_width: PositiveInt = 5,
        excluded_width: PositiveInt = 2,
        realignments: NonNegativeInt = 2,
        ridge: PositiveFloat = 100.0,
        shrinkage: PositiveFloat = 0.1,
    ) -> None:
        super().__init__(weight)
        self.context_width = context_width
        self.excluded_width = excluded_width
        self.realignments = realignments
        self.ridge = ridge
        self.shrinkage = shrinkage

    @override
    def applies_to(self, context: TrainingContext) -> bool:
        if not isinstance(context.voice, VitsVoice):
            raise UserError(
                f"recipe={context.recipe.name} needs a VITS voice, and {context.voice.name} is not one. "
                "Use recipe=rows."
            )
        return True

    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        """Fit the speaker adaptation transform on the run's recordings."""
        assert isinstance(context.voice, VitsVoice)
        self.row_ids = context.row_ids
        self.transform = fit_speaker_adaptation(
            context.voice.prepare_synthesis(context.compute)[0],
            context.examples,
            targets,
            self.row_ids,
            excluded_width=self.excluded_width,
            realignments=self.realignments,
            ridge=self.ridge,
            shrinkage=self.shrinkage,
        )

    @override
    def forward(self, step: VitsStep) -> Tensor:
        device = step.compute.device
        prior = self.transform.adapt_prior(step.prior)
        mask = torch.zeros(len(prior.mean))
        for sequence_slice, ids in zip(prior.slices, step.ids, strict=True):
            mask[sequence_slice] = build_context_mask(ids, self.row_ids, self.context_width)
        latents = [
            self.transform.whiten(example.utterance, target.frames).to(device)
            for example, target in zip(step.batch.examples, step.batch.targets, strict=True)
        ]
        alignment = search_monotonic_alignment(prior, latents)
        frame_mask = mask.to(device)[alignment]
        return compute_frame_kl(prior, latents, alignment) @ frame_mask / frame_mask.sum().clamp(min=1)
