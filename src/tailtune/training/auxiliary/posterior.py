"""VITS's posterior encoder, which maps a recording to the decoder's latent: the released one, or a fitted one."""

from typing import override

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers.audio_utils import mel_filter_bank
from TTS.tts.layers.generic.wavenet import WN

from tailtune.inference import fold_weight_norm
from tailtune.training.auxiliary.spectra import Spectra
from tailtune.voices.vits.voice import VitsVoice

_MEL_BAND_COUNT = 80
_HIDDEN_CHANNELS = 192
_LAYER_COUNT = 4
_MAX_FREQUENCY_HZ = 7600  # so that a 16 kHz recording has the same features as one at the voice's sample rate


class Posterior(nn.Module):
    """A WaveNet from spectrogram frames to the mean and log standard deviation of the latent."""

    pre: nn.Conv1d
    body: WN
    proj: nn.Conv1d

    def compute_features(self, waveform: Tensor) -> Tensor:
        """Map a waveform [samples] to its spectrogram [bins, frames], with one frame per hop."""
        raise NotImplementedError

    def get_speaker_vector(self) -> Tensor | None:
        """Return the speaker embedding that conditions the WaveNet, or None if it has none."""
        return None

    def forward(self, features: Tensor, mask: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
        """Map features [clips, bins, frames] to the mean and log standard deviation, [clips, channels, frames]."""
        hidden = self.body(self.pre(features) * mask, mask, g=self.get_speaker_vector())
        mean, log_scale = self.proj(hidden).float().chunk(2, dim=1)
        return mean, log_scale

    def extract_features(self, audio: np.ndarray) -> Tensor:
        """Return the spectrogram [bins, frames] of a NumPy waveform, on the network's device."""
        return self.compute_features(torch.from_numpy(audio).to(self.pre.weight.device))

    @torch.no_grad()
    def encode(self, audio: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return the latent's mean and log standard deviation for one recording, each [frames, channels]."""
        mean, log_scale = self(self.extract_features(audio)[None])
        return mean[0].T, log_scale[0].T


class ReleasedPosterior(Posterior):
    """The posterior encoder of the voice's checkpoint. It shares its layers with the voice's network."""

    def __init__(self, voice: VitsVoice) -> None:
        super().__init__()
        self.voice = voice
        self.pre = voice.network.posterior_encoder.pre
        self.body = voice.network.posterior_encoder.enc
        self.proj = voice.network.posterior_encoder.proj
        self.spectra = Spectra(voice.network.config.audio)

    @override
    def compute_features(self, waveform: Tensor) -> Tensor:
        return self.spectra.compute_linear(waveform[None])[0]

    @override
    def get_speaker_vector(self) -> Tensor | None:
        vector = self.voice.get_speaker_vector()
        return None if vector is None else vector.to(self.pre.weight.device)


class MelPosterior(Posterior):
    """A small posterior encoder on log-mel spectrograms, which is fitted for a voice that has none."""

    filters: Tensor

    def __init__(self, sample_rate: int, hop_length: int, channels: int) -> None:
        super().__init__()
        self.hop_length = hop_length
        max_frequency = min(_MAX_FREQUENCY_HZ, sample_rate / 2)
        filters = mel_filter_bank(
            2 * hop_length + 1, _MEL_BAND_COUNT, 0, max_frequency, sample_rate, "slaney", "slaney"
        )
        self.register_buffer("filters", torch.tensor(filters.T, dtype=torch.float32), persistent=False)
        self.pre = nn.Conv1d(_MEL_BAND_COUNT, _HIDDEN_CHANNELS, 1)
        self.proj = nn.Conv1d(_HIDDEN_CHANNELS, 2 * channels, 1)
        self.body = WN(_HIDDEN_CHANNELS, _HIDDEN_CHANNELS, 5, 1, _LAYER_COUNT)
        fold_weight_norm(self)

    def compute_features(self, waveform: Tensor) -> Tensor:
        """Return the log-mel spectrogram of `waveform` at unit variance, since recordings differ in level."""
        normalized = waveform / waveform.std(correction=0).clamp(min=1e-5)
        fft_size = 4 * self.hop_length
        padding = (fft_size - self.hop_length) // 2
        padded = F.pad(normalized, (padding, padding))
        window = torch.hann_window(fft_size, device=waveform.device)
        spectrum = torch.stft(padded, fft_size, self.hop_length, window=window, center=False, return_complex=True)
        return ((self.filters @ spectrum.abs()).clamp(min=1e-3).log() + 2) / 2
