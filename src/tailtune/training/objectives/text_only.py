"""The objectives of `recipe=asr_guided`, which need the batch's text and no recording.

Both are sums over the batch, so the ratio of their weights means the same at any batch size.
"""

import copy
import logging
from collections.abc import Sequence
from functools import partial
from itertools import batched
from math import log1p
from typing import override

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor
from torch.nn import functional as F

from tailtune.errors import UserError
from tailtune.storage.hashing import derive_seed
from tailtune.training.alignment import build_context_mask
from tailtune.training.context import TrainingContext
from tailtune.training.critic import (
    build_recognition_path,
    encode_phone_labels,
    get_phone_labels,
    validate_critic_support,
)
from tailtune.training.objectives.base import Objective
from tailtune.training.step import EmptyBatchError, VitsStep
from tailtune.training.targets import TargetProvider
from tailtune.voices.vits.encoder import PackedEncoder, Prior
from tailtune.voices.vits.synthesis import pad_with_mask
from tailtune.voices.vits.voice import VitsVoice

logger = logging.getLogger(__name__)

_CPU_BATCH_SIZE = 3
_MAX_SLOWDOWN = 0.02  # of ordinary text, from lengthening the target symbols
_FREQUENT_WORD_COUNT = 300
_DURATION_HUBER_DELTA = 0.1  # of a log duration; the spline flow's inverse has outlying slopes


def _derive_example_seeds(step: VitsStep) -> list[int]:
    return [derive_seed(step.seed, index) for index in range(len(step.ids))]


class RecognitionLoss(Objective):
    """The critic's CTC loss on the batch's texts, synthesized from the prior with `noise` × its standard deviation.

    The logit of a target phone is lowered by `margin` in the texts that contain it, so that it must be recognized
    clearly. Each text's gradient is normalized to `weight`, and then multiplied by `emphasis` within `context_width`
    tokens of a target symbol. A mel decoder, fitted on `decoder_phrases` of the texts, replaces the waveform decoder.
    """

    reaches = ("text_encoder",)
    needs_targets = False

    def __init__(
        self,
        weight: NonNegativeFloat = 1.0,
        noise: NonNegativeFloat = 0.3,
        margin: NonNegativeFloat = 6.0,
        emphasis: PositiveFloat = 1.5,
        context_width: PositiveInt = 3,
        decoder_phrases: PositiveInt = 160,
        decoder_steps: PositiveInt = 800,
        decoder_lr: PositiveFloat = 3e-3,
    ) -> None:
        super().__init__(weight)
        self.noise = noise
        self.margin = margin
        self.emphasis = emphasis
        self.context_width = context_width
        self.decoder_phrases = decoder_phrases
        self.decoder_steps = decoder_steps
        self.decoder_lr = decoder_lr

    def applies_to(self, context: TrainingContext) -> bool:
        """Return True. Raise `UserError` if the run has no critic, or cannot use one."""
        if context.critic is None:
            raise UserError(f"recipe={context.recipe.name} needs recipe.critic: whisper, or a head that you fitted.")
        validate_critic_support(context)
        return True

    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        """Label each text with its phones, and fit the mel decoder."""
        assert context.critic is not None
        self.row_ids = context.row_ids
        self.target_labels = set(get_phone_labels(context.target_phones, context.critic))
        self.label_count = 1 + len(context.critic.inventory)
        texts = dict.fromkeys(example.utterance.text for example in context.examples)
        self.labels_by_text = {text: encode_phone_labels(text, context.critic) for text in texts}
        unlabeled = [text for text, labels in self.labels_by_text.items() if not labels]
        if len(unlabeled) == len(texts):
            raise UserError(f"recipe.critic={context.critic.name} cannot emit the phones of any training text.")
        if unlabeled:
            logger.warning(
                f"recipe.critic={context.critic.name} cannot emit a phone of {len(unlabeled)} of {len(texts)} texts, "
                f"such as {unlabeled[0]!r}, and does not guide those."
            )
        stride = max(len(context.examples) // self.decoder_phrases, 1)
        sequences = [example.ids for example in context.examples[::stride][: self.decoder_phrases]]
        self.path = build_recognition_path(context, sequences, [], self.decoder_steps, self.decoder_lr)

    @override
    def forward(self, step: VitsStep) -> Tensor:
        prior = step.prior
        durations = self.path.synthesizer.predict_durations(prior, _derive_example_seeds(step), step.voice.sampling)
        latents = []
        labels = []
        for example, sequence_slice, frame_counts in zip(step.batch.examples, prior.slices, durations, strict=True):
            if example_labels := self.labels_by_text[example.utterance.text]:
                mean = prior.mean[sequence_slice].repeat_interleave(frame_counts, 0)
                scale = prior.log_scale[sequence_slice].exp().repeat_interleave(frame_counts, 0)
                latent = mean + self.noise * scale * torch.randn(mean.shape).to(mean.device)
                is_near_target = build_context_mask(example.ids, self.row_ids, self.context_width).to(mean.device)
                frame_weights = torch.where(is_near_target, self.emphasis, 1.0).repeat_interleave(frame_counts)
                latent.register_hook(partial(torch.mul, frame_weights[:, None]))
                latents.append(latent)
                labels.append(example_labels)
        if not latents:
            raise EmptyBatchError
        # A CPU is faster on small batches of similar length, which have little padding.
        batch_size = _CPU_BATCH_SIZE if step.compute.device.type == "cpu" else len(latents)
        pairs = sorted(zip(latents, labels, strict=True), key=lambda pair: len(pair[0]))
        losses = [len(batch) * self._compute_batch_loss(batch) for batch in batched(pairs, batch_size, strict=False)]
        return torch.stack(losses).sum() / len(pairs)

    def _compute_batch_loss(self, pairs: Sequence[tuple[Tensor, list[int]]]) -> Tensor:
        latents, labels = zip(*pairs, strict=True)
        logit_offsets = torch.zeros(len(labels), 1, self.label_count)
        for offsets, text_labels in zip(logit_offsets, labels, strict=True):
            offsets[0, list(self.target_labels.intersection(text_labels))] = -self.margin
        return self.path.compute_ctc_loss(latents, labels, self.weight, logit_offsets.to(latents[0].device))


class PriorDistillation(Objective):
    """The distance of every token's output from that of the text encoder before training, summed over the batch.

    The terms are the squared distances of the prior's mean and log standard deviation, the relative squared distance
    of the hidden states, and the Huber distance of the log durations that the frozen predictor reads from those.
    Within `context_width` tokens of a target symbol, the first three are multiplied by `target_weight`. The expected
    duration of a target symbol and its two neighbors is longer by the fraction `lengthening`, or by less if that
    would slow frequent words by over 2%.
    """

    reaches = ("text_encoder",)
    needs_targets = False

    def __init__(
        self,
        weight: NonNegativeFloat = 6e-4,
        scale_weight: NonNegativeFloat = 3.0,
        state_weight: NonNegativeFloat = 50.0,
        duration_weight: NonNegativeFloat = 50.0,
        target_weight: NonNegativeFloat = 0.1,
        context_width: PositiveInt = 3,
        lengthening: NonNegativeFloat = 0.35,
    ) -> None:
        super().__init__(weight)
        self.scale_weight = scale_weight
        self.state_weight = state_weight
        self.duration_weight = duration_weight
        self.target_weight = target_weight
        self.context_width = context_width
        self.lengthening = lengthening

    @override
    def applies_to(self, context: TrainingContext) -> bool:
        return isinstance(context.voice, VitsVoice)

    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        """Copy the text encoder, with its embedding, as the frozen teacher."""
        assert isinstance(context.voice, VitsVoice)
        _, self.synthesizer = context.voice.prepare_synthesis(context.compute)
        self.teacher = copy.deepcopy(context.voice.network.text_encoder).requires_grad_(False)
        self.row_ids = context.row_ids
        ids = context.voice.front_end.encode(" ".join(context.words[:_FREQUENT_WORD_COUNT]))
        target_share = float(build_context_mask(ids, self.row_ids, 1).float().mean())
        self.log_lengthening = log1p(min(self.lengthening, _MAX_SLOWDOWN / target_share) if target_share else 0)

    @override
    def forward(self, step: VitsStep) -> Tensor:
        prior = step.prior
        with torch.no_grad():
            expected = PackedEncoder(self.teacher, prior.hidden.dtype)(step.ids)
        expected_states = expected.hidden.float()
        state_distances = (prior.hidden.float() - expected_states).square().sum(1)
        distances = (
            (prior.mean - expected.mean).square().sum(1)
            + self.scale_weight * (prior.log_scale - expected.log_scale).square().sum(1)
            + self.state_weight * state_distances / expected_states.square().sum(1).clamp(min=1e-6)
        )
        token_distances = torch.cat([distances[sequence_slice] for sequence_slice in prior.slices])
        is_near_target = torch.cat([build_context_mask(ids, self.row_ids, self.context_width) for ids in step.ids])
        total = (token_distances * torch.where(is_near_target, self.target_weight, 1.0).to(token_distances)).sum()
        return total + self.duration_weight * self._compute_duration_distance(step, prior, expected)

    def _compute_duration_distance(self, step: VitsStep, prior: Prior, expected: Prior) -> Tensor:
        seeds = _derive_example_seeds(step)
        log_durations, expected_log_durations = (
            self.synthesizer.predict_log_durations(output, seeds, step.voice.sampling) for output in (prior, expected)
        )
        is_lengthened, _ = pad_with_mask([build_context_mask(ids, self.row_ids, 1)[:, None] for ids in step.ids])
        expected_log_durations = expected_log_durations + self.log_lengthening * is_lengthened[:, 0].to(log_durations)
        return F.smooth_l1_loss(log_durations, expected_log_durations, reduction="sum", beta=_DURATION_HUBER_DELTA)
