"""The objectives and the module of the recipe variants that `recipe=repair` does not include."""

from dataclasses import replace
from typing import Any, Literal, override

import torch
from latent_transforms import encode_converted_recordings, regress_from_whisper, subtract_offsets
from torch import Tensor
from torch.nn import functional as F
from torchaudio.functional import resample

from tailtune import FinetuningModule, ModuleParts, Objective, TrainingContext, VitsStep
from tailtune.corpora.audio import ASR_SAMPLE_RATE
from tailtune.inference import copy_for_inference
from tailtune.training.alignment import build_context_mask, compute_frame_kl, search_monotonic_alignment
from tailtune.training.objectives import CtcGuidance
from tailtune.training.targets import TargetProvider
from tailtune.voices.vits.synthesis import pad_with_mask

ALL_TOKENS = 10_000  # a context width that covers any utterance


class MaskedKL(Objective):
    """The KL loss of the frames within `context_width` tokens of a trained row, divided by the count of all frames.

    `source` selects the latents: those of the recordings, of their `converted` audio, or a regression from `whisper`.
    """

    reaches = ("text_encoder",)

    def __init__(
        self,
        weight: float = 1.0,
        context_width: int = ALL_TOKENS,
        source: Literal["recorded", "converted", "whisper"] = "recorded",
        remove_offsets: bool = False,
    ) -> None:
        super().__init__(weight)
        self.context_width = context_width
        self.source = source
        self.remove_offsets = remove_offsets

    @override
    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        self.row_ids = context.row_ids
        if self.source == "converted":
            latents = encode_converted_recordings(context)
        else:
            latents = {example.utterance.id: targets.get(example.utterance, 0).frames for example in context.examples}
        if self.source == "whisper":
            latents = regress_from_whisper(context, latents)
        self.latents = subtract_offsets(context, latents) if self.remove_offsets else latents

    @override
    def forward(self, step: VitsStep) -> Tensor:
        prior = step.prior
        latents = [self.latents[example.utterance.id] for example in step.batch.examples]
        alignment = search_monotonic_alignment(prior, latents)
        mask = torch.zeros(len(prior.mean))
        for sequence_slice, ids in zip(prior.slices, step.ids, strict=True):
            mask[sequence_slice] = build_context_mask(ids, self.row_ids, self.context_width)
        return compute_frame_kl(prior, latents, alignment) @ mask[alignment] / len(alignment)


class DurationRegression(Objective):
    """The squared error of the frozen predictor's noiseless log durations against the aligned ones, per frame."""

    reaches = ("text_encoder",)

    @override
    def forward(self, step: VitsStep) -> Tensor:
        prior = step.prior
        frame_counts = torch.bincount(step.alignment, minlength=len(prior.mean)).clamp(1, 12)[:, None]
        hidden, mask = pad_with_mask([prior.hidden[sequence_slice].float() for sequence_slice in prior.slices])
        expected, _ = pad_with_mask([(frame_counts[sequence_slice] - 0.5).log() for sequence_slice in prior.slices])
        predicted = step.voice.network.duration_predictor(hidden, mask, reverse=True, noise_scale=0)
        return ((predicted - expected).square() * mask).sum() / step.batch.frame_count


class WaveformCtcGuidance(CtcGuidance):
    """The critic's loss through the voice's waveform decoder, which replaces the fitted mel decoder."""

    @override
    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        super().prepare(context, targets)
        decoder = copy_for_inference(context.voice.network.waveform_decoder, context.compute)

        def decode_mel(latents: Tensor) -> Tensor:
            audio = torch.cat([decoder(latent[None])[0].float() for latent in latents])
            mel = context.critic.encoder.compute_spectrogram(
                resample(audio, context.voice.sample_rate, ASR_SAMPLE_RATE)
            )
            return F.interpolate(mel, latents.shape[-1], mode="linear")

        self.path = replace(self.path, mel_decoder=decode_mel)


class NormCappedModule(FinetuningModule):
    """Starts from `start_rows`, [symbols, width], and limits each row's norm to `max_norm` after each update.

    The objectives are prepared before the module is built, so they align the recordings with the voice's original rows.
    """

    def __init__(self, parts: ModuleParts, start_rows: list[list[float]], max_norm: float) -> None:
        with torch.no_grad():
            parts.context.rows.copy_(torch.tensor(start_rows))
        super().__init__(parts)
        self.max_norm = max_norm

    @override
    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        with torch.no_grad():
            self.rows.mul_((self.max_norm / self.rows.norm(dim=1, keepdim=True)).clamp(max=1))
