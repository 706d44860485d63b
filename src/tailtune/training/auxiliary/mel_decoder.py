"""A smooth approximation of a voice's decoder, from the latent directly to Whisper's log-mel spectrogram.

The phase of the waveform decoder's output shifts with every small change of its input, so a recognizer's gradient
through that decoder is mostly noise.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tailtune.compute import Compute, fork_seeded_rng
from tailtune.corpora.audio import ASR_SAMPLE_RATE, resample
from tailtune.rulers.encoders import WhisperEncoder
from tailtune.storage.hashing import compute_hash
from tailtune.training.auxiliary.fitting import fit_on_frames, load_or_fit_weights
from tailtune.training.context import TrainingContext
from tailtune.voices.vits.voice import VitsVoice

_HIDDEN_CHANNELS = 192
LOG_MEL_SILENCE = -1.0  # on the scale of Whisper's spectrogram


class MelDecoder(nn.Module):
    """A small residual convolutional network that predicts the spectrogram of a decoded latent."""

    def __init__(self, channels: int, band_count: int) -> None:
        super().__init__()
        self.pre = nn.Conv1d(channels, _HIDDEN_CHANNELS, 5, padding=2)
        self.post = nn.Conv1d(_HIDDEN_CHANNELS, band_count, 1)
        self.body = nn.ModuleList(nn.Conv1d(_HIDDEN_CHANNELS, _HIDDEN_CHANNELS, 3, padding=1) for _ in range(2))

    def forward(self, latent: Tensor) -> Tensor:
        """Map latents [clips, channels, frames] to log-mel spectrograms [clips, bands, frames]."""
        hidden = self.pre(latent)
        for layer in self.body:
            hidden = hidden + layer(F.gelu(hidden))
        return self.post(F.gelu(hidden))


def load_or_fit_mel_decoder(
    context: TrainingContext,
    latents: Sequence[Tensor],
    whisper_encoder: WhisperEncoder,
    step_count: int,
    learning_rate: float,
) -> MelDecoder:
    """Return a frozen decoder that is fitted to the waveform decoder's output for `latents`.

    Each latent is [frames, channels], in the prior's space.
    """
    voice = context.voice
    compute = context.compute
    settings = context.recipe.auxiliary
    assert isinstance(voice, VitsVoice)
    with fork_seeded_rng(0):
        decoder = MelDecoder(latents[0].shape[1], len(whisper_encoder.filters)).to(compute.device)

    def compute_loss(latent: Tensor, expected: Tensor) -> Tensor:
        return F.mse_loss(decoder(latent).float(), expected)

    def fit_decoder() -> None:
        data = _synthesize_pairs(voice, latents, whisper_encoder, compute)
        fit_on_frames("the mel decoder", decoder, compute_loss, data, step_count, learning_rate, settings, compute)

    constants = [step_count, learning_rate, settings.weight_decay, settings.gradient_clip_val, compute.label]
    models = [voice.hash_acoustic_modules(), voice.sample_rate, whisper_encoder.hop_length]
    arrays = [whisper_encoder.filters.numpy(), *(latent.cpu().numpy() for latent in latents)]
    cache_key = compute_hash("mel decoder", constants, models, *arrays)
    load_or_fit_weights(decoder, fit_decoder, cache_key, context.scorer.cache)
    return decoder.requires_grad_(False)


def _synthesize_pairs(
    voice: VitsVoice, latents: Sequence[Tensor], whisper_encoder: WhisperEncoder, compute: Compute
) -> tuple[Tensor, Tensor]:
    """Return the waveform decoder's inputs and the spectrogram of its output, each [channels, frames]."""
    synthesizer = voice.prepare_synthesis(compute)[1]
    inputs = synthesizer.apply_flow([latent.to(compute.device) for latent in latents], reverse=True)
    spectrograms = []
    for latent, audio in zip(inputs, synthesizer.decode(inputs), strict=True):
        waveform = torch.from_numpy(resample(audio, voice.sample_rate, ASR_SAMPLE_RATE))
        spectrogram = whisper_encoder.compute_spectrogram(waveform[None])
        spectrograms.append(F.interpolate(spectrogram.clamp(min=LOG_MEL_SILENCE), len(latent), mode="linear")[0])
    return torch.cat(inputs).T.float(), torch.cat(spectrograms, dim=1).to(compute.device)
