"""The forward pass of one batch. Each intermediate result is computed when an objective first reads it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from TTS.tts.utils.helpers import rand_segments, segment

from tailtune.compute import Compute
from tailtune.training.alignment import search_monotonic_alignment
from tailtune.training.auxiliary.discriminator import Discriminator
from tailtune.training.auxiliary.posterior import Posterior
from tailtune.training.data import Batch
from tailtune.voices.trainable import TrainableVoice
from tailtune.voices.vits.encoder import PackedEncoder, Prior
from tailtune.voices.vits.synthesis import round_up_to_bucket
from tailtune.voices.vits.voice import VitsVoice

SEGMENT_FRAMES = 32  # of each recording, that the decoder reconstructs
_PACKING_GAP_FRAMES = 2  # between packed recordings: the one-sided receptive field of a WaveNet layer


class EmptyBatchError(Exception):
    """This process has no utterance in the batch. The module then counts the objective as zero."""


@dataclass
class TrainingStep:
    """What an objective receives, for any voice."""

    voice: TrainableVoice
    batch: Batch
    rows: nn.Parameter  # the trained embedding vectors, [symbols, width]
    compute: Compute
    update: int  # completed optimizer steps
    seed: int  # of this batch; torch's global generator is already seeded with it
    dropout: float

    @property
    def ids(self) -> list[list[int]]:
        """The token ids of each utterance."""
        self._require_examples()
        return self.batch.ids

    @cached_property
    def targets(self) -> list[Tensor]:
        """Each utterance's latent, mel spectrogram or waveform, [frames, channels], on the device."""
        self._require_examples()
        return [target.frames.to(self.compute.device) for target in self.batch.targets]

    def _require_examples(self) -> None:
        if not self.batch.examples:
            raise EmptyBatchError


@dataclass(frozen=True)
class PackedPosteriorSample:
    """A sample from the posterior of recordings that are concatenated in time. Tensors are [1, channels, frames]."""

    latent: Tensor
    log_scale: Tensor
    mask: Tensor
    slices: list[slice]

    def unpack(self, packed: Tensor) -> list[Tensor]:
        """Return each recording's [frames, channels]."""
        return [packed[0, :, frame_slice].T for frame_slice in self.slices]


@dataclass(frozen=True)
class Segments:
    """A random segment of each recording and its reconstruction, [clips, 1, samples], with the first frames."""

    real: Tensor
    generated: Tensor
    start_frames: Tensor


@dataclass
class VitsStep(TrainingStep):
    """The forward pass of VITS. With a `posterior`, the targets are waveforms; without one, cached latents."""

    voice: VitsVoice
    get_encoder: Callable[[], PackedEncoder]
    posterior: Posterior | None = None
    discriminator: Discriminator | None = None

    @cached_property
    def encoder(self) -> PackedEncoder:
        """The text encoder, which maps lists of token ids to a `Prior`."""
        return self.get_encoder()

    @cached_property
    def prior(self) -> Prior:
        """The text encoder's hidden states, mean and log standard deviation, each [positions, channels]."""
        return self.encoder(self.ids, self.dropout)

    @cached_property
    def latents(self) -> list[Tensor]:
        """Each utterance's posterior sample in the prior's space, [frames, channels]."""
        if self.posterior is None:
            return self.targets
        sample = self.posterior_sample
        with self.compute.autocast():
            flowed = self.voice.network.flow(sample.latent, sample.mask, g=self.speaker)
        return sample.unpack(flowed.float())

    @cached_property
    def alignment(self) -> Tensor:
        """For each frame of `latents` in order, its position in `prior`."""
        return search_monotonic_alignment(self.prior, self.latents)

    @property
    def posterior_log_scale(self) -> Tensor | float:
        """The sum of the posterior's log standard deviations over all frames."""
        if self.posterior is None:
            return sum(target.log_scale for target in self.batch.targets)
        return (self.posterior_sample.log_scale * self.posterior_sample.mask).sum()

    @cached_property
    def speaker(self) -> Tensor | None:
        """The speaker embedding, or None for a single-speaker voice."""
        return self.voice.get_speaker_vector()

    @cached_property
    def waveforms(self) -> list[Tensor]:
        """Each recording's samples. Only an objective with `needs_waveforms` may read these."""
        assert self.posterior is not None, "Set needs_waveforms = True in the objective."
        return [target.flatten() for target in self.targets]

    @cached_property
    def posterior_sample(self) -> PackedPosteriorSample:
        """A sample from the posterior encoder for all recordings, before the flow."""
        assert self.posterior is not None
        features = [self.posterior.compute_features(waveform) for waveform in self.waveforms]
        lengths = [feature.shape[1] for feature in features]
        mask = _pack_frames([torch.ones_like(feature[:1]) for feature in features])
        with self.compute.autocast():
            mean, log_scale = self.posterior(_pack_frames(features), mask)
        padded_noise = torch.randn(len(features), mean.shape[1], max(lengths), device=mean.device)
        noise = _pack_frames([values[:, :length] for values, length in zip(padded_noise, lengths, strict=True)])
        starts = [sum(lengths[:index]) + _PACKING_GAP_FRAMES * index for index in range(len(lengths))]
        slices = [slice(start, start + length) for start, length in zip(starts, lengths, strict=True)]
        return PackedPosteriorSample((mean + noise * log_scale.exp()) * mask, log_scale, mask, slices)

    @cached_property
    def segments(self) -> Segments:
        """A random segment of `SEGMENT_FRAMES` frames of each recording, and the decoder's reconstruction."""
        latents = self.posterior_sample.unpack(self.posterior_sample.latent)
        lengths = torch.tensor(list(map(len, latents)), device=self.compute.device)
        padded = pad_sequence(latents, batch_first=True).mT
        latent_segments, start_frames = rand_segments(
            padded, lengths, SEGMENT_FRAMES, let_short_samples=True, pad_short=True
        )
        with self.compute.autocast():
            generated = self.voice.network.waveform_decoder(latent_segments, g=self.voice.get_speaker_vector()).float()
        waveforms = pad_sequence(self.waveforms, batch_first=True)[:, None]
        hop_length = self.voice.hop_length
        real = segment(waveforms, start_frames * hop_length, SEGMENT_FRAMES * hop_length, pad_short=True)
        return Segments(real, generated, start_frames)

    @cached_property
    def generator_losses(self) -> dict[str, Tensor]:
        """The `adversarial` and `feature` losses, from one pass of the discriminator."""
        assert self.discriminator is not None
        segments = self.segments
        with self.compute.autocast():
            return self.discriminator.compute_generator_losses(segments.real, segments.generated)

    def compute_discriminator_loss(self) -> Tensor:
        """Return the discriminator's loss on `segments`."""
        assert self.discriminator is not None
        segments = self.segments
        with self.compute.autocast():
            return self.discriminator.compute_loss(segments.real, segments.generated)


def _pack_frames(parts: Sequence[Tensor]) -> Tensor:
    """Join [channels, frames] tensors into one [1, channels, frames], with zeros between them."""
    joined = torch.cat([F.pad(part, (0, _PACKING_GAP_FRAMES)) for part in parts], dim=1)
    return F.pad(joined, (0, round_up_to_bucket(joined.shape[1]) - joined.shape[1]))[None]
