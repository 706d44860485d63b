"""VITS's spectrograms."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.audio_utils import mel_filter_bank
from TTS.utils.audio.torch_transforms import wav_to_spec


class Spectra(nn.Module):
    """Computes spectrograms with the parameters of coqui's `audio_config`."""

    filters: Tensor

    def __init__(self, audio_config: Any) -> None:
        super().__init__()
        self.stft_sizes = audio_config.fft_size, audio_config.hop_length, audio_config.win_length
        # coqui caches its mel filters under a key that omits the sample rate.
        filters = mel_filter_bank(
            num_frequency_bins=audio_config.fft_size // 2 + 1,
            num_mel_filters=audio_config.num_mels,
            min_frequency=audio_config.mel_fmin,
            max_frequency=audio_config.mel_fmax or audio_config.sample_rate / 2,
            sampling_rate=audio_config.sample_rate,
            norm="slaney",
            mel_scale="slaney",
        )
        self.register_buffer("filters", torch.tensor(filters.T, dtype=torch.float32), persistent=False)

    def compute_linear(self, waveforms: Tensor) -> Tensor:
        """Map waveforms [clips, samples] to magnitude spectrograms [clips, bins, frames]."""
        return wav_to_spec(waveforms[:, None], *self.stft_sizes)

    def compute_log_mel(self, waveforms: Tensor) -> Tensor:
        """Map waveforms [clips, samples] to log-mel spectrograms [clips, bands, frames]."""
        return (self.filters @ self.compute_linear(waveforms)).clamp(min=1e-5).log()
