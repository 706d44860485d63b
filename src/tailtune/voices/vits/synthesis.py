"""VITS inference with noise seeded per clip, so that a clip does not depend on the rest of its batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import batched
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from tailtune.compute import Compute
from tailtune.inference import TimeMajorConv, copy_for_inference
from tailtune.voices.vits.encoder import PackedEncoder, Prior, round_up_to_multiple

_FLOW_BATCH_SIZE = 8
_MAX_TOKEN_FRAMES = 200  # over 2 s; only a diverged embedding row predicts more, and it may predict hours
# A seed gives two independent random streams.
_DURATION_STREAM = 0
_LATENT_STREAM = 1

DurationExtension = tuple[int, int, int]  # (sequence index, token index, frames to add)


@dataclass(frozen=True)
class Sampling:
    """VITS's sampling settings: the noise scales of the latent and of the durations, and a duration multiplier."""

    noise: float = 0.667
    duration_noise: float = 0.8
    length_scale: float = 1.0


@dataclass(frozen=True)
class PriorSample:
    """A sample of the prior for one sequence."""

    latent: Tensor  # [frames, channels]
    log_scale: Tensor  # the prior's log standard deviation, [frames, channels]
    durations: Tensor  # in frames, [tokens]


def _sample_noise(seed: int, stream: int, shape: Sequence[int], device: torch.device) -> Tensor:
    return torch.from_numpy(np.random.default_rng([seed, stream]).standard_normal(shape, np.float32)).to(device)


def round_up_to_bucket(length: int) -> int:
    """Round `length` up to one of eight buckets per octave, and to a multiple of 8.

    oneDNN compiles kernels for each new length, which takes longer than synthesizing a clip.
    """
    bucket_width = max(8, 1 << max(length.bit_length() - 4, 0))
    return round_up_to_multiple(length, bucket_width)


def pad_with_mask(sequences: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
    """Pad [steps, channels] sequences to a bucket length. Return [batch, channels, steps] and [batch, 1, steps]."""
    padded = pad_sequence(list(sequences), batch_first=True)
    padded = F.pad(padded, (0, 0, 0, round_up_to_bucket(padded.shape[1]) - padded.shape[1]))
    lengths = torch.tensor([len(sequence) for sequence in sequences], device=padded.device)
    mask = torch.arange(padded.shape[1], device=padded.device) < lengths[:, None, None]
    return padded.mT, mask.to(padded.dtype)


class Synthesizer:
    """Frozen inference copies of a VITS network's duration predictor, flow and waveform decoder."""

    def __init__(self, network: Any, speaker: Tensor | None, compute: Compute) -> None:
        self.compute = compute
        # Durations stay in fp32, because rounding them up would turn a small error into a whole frame.
        self.duration_predictor = copy_for_inference(network.duration_predictor, Compute(compute.device, torch.float32))
        self.flow = copy_for_inference(network.flow, compute)
        self.decoder = copy_for_inference(network.waveform_decoder, compute)
        self._unpadded_fraction = Fraction(1)  # of the decoder's current input
        for layer in self.decoder.modules():
            if isinstance(layer, TimeMajorConv):
                layer.register_forward_pre_hook(self._clear_padding)
        self.speaker = None if speaker is None else speaker.detach().to(compute.device, copy=True)

    def get_speaker_vector(self) -> Tensor | None:
        """Return the speaker embedding in `compute.dtype`, [1, channels, 1], or None for a single-speaker network."""
        return None if self.speaker is None else self.speaker.to(self.compute.dtype)

    @torch.no_grad()
    def sample_prior(
        self,
        encoder: PackedEncoder,
        sequences: Sequence[Sequence[int]],
        seeds: Sequence[int],
        sampling: Sampling,
        extensions: Sequence[DurationExtension] = (),
    ) -> list[PriorSample]:
        """Encode each sequence of token ids, expand its prior by the predicted durations, and sample a latent."""
        prior = encoder(sequences)
        batch_durations = self.predict_durations(prior, seeds, sampling, extensions)
        samples = []
        for sequence_slice, durations, seed in zip(prior.slices, batch_durations, seeds, strict=True):
            mean = prior.mean[sequence_slice].repeat_interleave(durations, dim=0)
            log_scale = prior.log_scale[sequence_slice].repeat_interleave(durations, dim=0)
            noise = _sample_noise(seed, _LATENT_STREAM, mean.shape, mean.device) * sampling.noise
            samples.append(PriorSample(mean + noise * log_scale.exp(), log_scale, durations))
        return samples

    @torch.no_grad()
    def predict_durations(
        self, prior: Prior, seeds: Sequence[int], sampling: Sampling, extensions: Sequence[DurationExtension] = ()
    ) -> list[Tensor]:
        """Return each sequence's token durations in whole frames, [tokens]."""
        token_counts = [sequence_slice.stop - sequence_slice.start for sequence_slice in prior.slices]
        durations = self.predict_log_durations(prior, seeds, sampling).exp() * sampling.length_scale
        for sequence_index, token_index, frame_count in extensions:
            durations[sequence_index, token_index] += frame_count
        durations = durations.nan_to_num(1).clamp(1, _MAX_TOKEN_FRAMES).ceil().long()
        return [padded[:token_count] for padded, token_count in zip(durations, token_counts, strict=True)]

    def predict_log_durations(self, prior: Prior, seeds: Sequence[int], sampling: Sampling) -> Tensor:
        """Return the log of each token's unrounded frame count, as a padded [sequences, tokens] with a gradient."""
        hidden_states = [prior.hidden[sequence_slice].float() for sequence_slice in prior.slices]
        hidden, mask = pad_with_mask(hidden_states)
        sequence_noise = [
            _sample_noise(seed, _DURATION_STREAM, (len(hidden_state), 2), hidden.device)
            for hidden_state, seed in zip(hidden_states, seeds, strict=True)
        ]
        noise, _ = pad_with_mask(sequence_noise)
        return self._run_duration_predictor(hidden, mask, noise * sampling.duration_noise) * mask[:, 0]

    def _run_duration_predictor(self, hidden: Tensor, mask: Tensor, noise: Tensor) -> Tensor:
        """Run the duration flow in reverse on `noise`, [batch, 2, tokens], and return [batch, tokens].

        coqui's method has no noise argument, and samples from the global generator.
        """
        predictor = self.duration_predictor
        speaker = self.speaker if hasattr(predictor, "cond") else None
        if not hasattr(predictor, "flows"):  # the deterministic predictor
            return predictor(hidden, mask, speaker)[:, 0]
        condition = predictor.pre(hidden)
        if speaker is not None:
            condition = condition + predictor.cond(speaker)
        condition = predictor.proj(predictor.convs(condition, mask)) * mask
        latent = noise
        for flow in [*predictor.flows[:1:-1], predictor.flows[0]]:  # flow 1 only changes the unused channel
            latent = flow(latent.flip(1), mask, g=condition, reverse=True)
        return latent[:, 0]

    @torch.no_grad()
    def apply_flow(self, latents: Sequence[Tensor], reverse: bool) -> list[Tensor]:
        """Map latents, [frames, channels], from the decoder's space to the prior's, or back with `reverse`."""
        indices_by_length = sorted(range(len(latents)), key=lambda index: len(latents[index]))
        outputs = {}
        for indices in batched(indices_by_length, _FLOW_BATCH_SIZE, strict=False):
            batch, mask = pad_with_mask([latents[index].to(self.compute.dtype) for index in indices])
            batch = self.flow(batch, mask, g=self.get_speaker_vector(), reverse=reverse)
            for index, padded in zip(indices, batch, strict=True):
                outputs[index] = padded.T[: len(latents[index])]
        return [outputs[index] for index in range(len(latents))]

    def decode(self, latents: Sequence[Tensor]) -> Iterator[np.ndarray]:
        """Yield a float32 waveform for each latent, [frames, channels], in the decoder's space.

        The batch size is 1, because one clip's activations fit in the CPU cache.
        """
        for latent in latents:
            padded, _ = pad_with_mask([latent])
            self._unpadded_fraction = Fraction(len(latent), padded.shape[-1])
            with torch.no_grad():
                waveform = self.decoder(padded, g=self.get_speaker_vector())[0, 0]
            sample_count = int(len(waveform) * self._unpadded_fraction)
            yield waveform[:sample_count].float().cpu().numpy()

    def _clear_padding(self, _: object, inputs: tuple[Tensor]) -> None:
        """Zero a convolution's input past the clip's end. The decoder has no mask, so padding would affect the clip."""
        activations = inputs[0]
        activations[..., ceil(activations.shape[-1] * self._unpadded_fraction) :] = 0
