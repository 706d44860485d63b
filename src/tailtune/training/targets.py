"""Training targets: for each utterance, the frames of a latent, a spectrogram or the waveform."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from tailtune.compute import Compute, hash_state_dict
from tailtune.corpora.audio import DECODER_VERSION, read_audio
from tailtune.corpora.base import Utterance
from tailtune.storage.cache import Arrays, Cache
from tailtune.storage.hashing import compute_hash, derive_seed, hash_file
from tailtune.training.auxiliary.posterior import Posterior
from tailtune.voices.base import FrontEnd, Line
from tailtune.voices.f5.voice import F5Voice
from tailtune.voices.trainable import TrainableVoice
from tailtune.voices.vits.encoder import PackedEncoder
from tailtune.voices.vits.synthesis import Synthesizer
from tailtune.voices.vits.voice import VitsVoice


@dataclass(frozen=True)
class TrainingTarget:
    """The frames that the voice is trained to generate for one utterance."""

    frames: Tensor  # [frames, channels]
    log_scale: float = 0.0  # the sum of the posterior's log standard deviations: a constant of the KL loss

    def to_arrays(self) -> Arrays:
        """Convert the target to a cache entry."""
        return {"frames": self.frames.float().cpu().numpy(), "log_scale": torch.tensor(self.log_scale).numpy()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> TrainingTarget:
        """Restore a target from a cache entry."""
        return cls(torch.from_numpy(arrays["frames"]), float(arrays["log_scale"]))


class TargetProvider(Protocol):
    """Computes the target of an utterance on demand."""

    def get(self, utterance: Utterance, batch_index: int) -> TrainingTarget:
        """Return an utterance's target. Targets are cached on disk, so memory does not grow with the corpus."""


def _compute_voice_identity(voice: TrainableVoice, compute: Compute) -> object:
    """Return the part of a cache key that identifies the voice's weights, its embedding table and the precision."""
    return voice.keys([Line("")], compute), compute_hash(voice.table.cpu().numpy())


@dataclass(frozen=True)
class EmptyTargets:
    """The targets of a recipe that trains on text alone."""

    front_end: FrontEnd

    def get(self, utterance: Utterance, batch_index: int) -> TrainingTarget:
        """Return a target with one frame for each token, and no channels."""
        return TrainingTarget(torch.zeros(len(self.front_end.encode(utterance.text)), 0))


class SelfSpokenLatents:
    """Samples of the pretrained voice's prior for the text without respellings, at a noise scale of 1."""

    def __init__(self, voice: VitsVoice, cache: Cache, compute: Compute) -> None:
        # The voice is copied, so that a cache entry that is evicted during training is recomputed identically.
        self._voice = copy.deepcopy(voice)
        self._voice.sampling = replace(voice.sampling, noise=1.0)
        self._cache = cache
        self._compute = replace(compute, dtype=torch.float32)
        self._voice_identity = _compute_voice_identity(self._voice, self._compute)
        self._networks: tuple[PackedEncoder, Synthesizer] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_networks": None}

    def get(self, utterance: Utterance, batch_index: int) -> TrainingTarget:
        """Return the utterance's latent, which is the same in every batch and run."""
        ids = self._voice.front_end.encode(utterance.text)
        seed = derive_seed("latent", utterance.id)
        cache_key = compute_hash("self-spoken", self._voice_identity, ids, seed)
        return TrainingTarget.from_arrays(self._cache.fetch(cache_key, lambda: self._sample_latent(ids, seed)))

    def _sample_latent(self, ids: list[int], seed: int) -> Arrays:
        if self._networks is None:
            self._networks = self._voice.prepare_synthesis(self._compute)
        encoder, synthesizer = self._networks
        (sample,) = synthesizer.sample_prior(encoder, [ids], [seed], self._voice.sampling)
        return TrainingTarget(sample.latent, float(sample.log_scale.sum())).to_arrays()


class RecordedLatents:
    """Samples of each recording's posterior, mapped to the prior's space by the voice's flow."""

    def __init__(
        self, voice: VitsVoice, posterior: Posterior, cache: Cache, compute: Compute, seed: int, redraw: bool
    ) -> None:
        self._voice = voice
        self._posterior = posterior
        self._cache = cache
        self._compute = compute
        self._seed = seed
        self._redraw = redraw
        self._weights_hash = compute_hash(hash_state_dict(posterior), voice.hash_acoustic_modules(), compute.label)
        self._posterior_keys: dict[str, str] = {}  # cache keys, by utterance id
        self._synthesizer: Synthesizer | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_synthesizer": None}

    def get(self, utterance: Utterance, batch_index: int) -> TrainingTarget:
        """Return the recording's cached sample, or with `redraw` a new sample of its cached posterior."""
        path = utterance.audio
        assert path
        if utterance.id not in self._posterior_keys:
            audio_hash = hash_file(path)
            self._posterior_keys[utterance.id] = compute_hash(
                "posterior", DECODER_VERSION, self._weights_hash, audio_hash
            )
        posterior_key = self._posterior_keys[utterance.id]
        if self._redraw:
            posterior = self._cache.fetch(posterior_key, lambda: self._encode_recording(path))
            arrays = self._sample_latent(posterior, derive_seed(posterior_key, self._seed, batch_index))
        else:
            arrays = self._cache.fetch(
                compute_hash("drawn", posterior_key, self._seed),
                lambda: self._sample_latent(self._encode_recording(path), derive_seed(posterior_key, self._seed, 0)),
            )
        return TrainingTarget.from_arrays(arrays)

    def _encode_recording(self, path: Path) -> Arrays:
        audio = read_audio(path, self._voice.sample_rate)
        mean, log_scale = self._posterior.to(self._compute.device).encode(audio)
        return {"mean": mean.cpu().numpy(), "log_scale": log_scale.cpu().numpy()}

    def _sample_latent(self, posterior: Arrays, seed: int) -> Arrays:
        noise = np.random.default_rng(seed).standard_normal(posterior["mean"].shape, np.float32)
        latent = posterior["mean"] + np.exp(posterior["log_scale"]) * noise
        if self._synthesizer is None:
            _, self._synthesizer = self._voice.prepare_synthesis(self._compute)
        (frames,) = self._synthesizer.apply_flow([torch.from_numpy(latent).to(self._compute.device)], reverse=False)
        return TrainingTarget(frames, float(posterior["log_scale"].sum())).to_arrays()


@dataclass(frozen=True)
class WaveformTargets:
    """The recordings' waveforms, for recipes that encode them at every step."""

    sample_rate: int
    hop_length: int

    def get(self, utterance: Utterance, batch_index: int) -> TrainingTarget:
        """Return the recording as [frames, hop_length], without its last partial frame."""
        assert utterance.audio
        audio = read_audio(utterance.audio, self.sample_rate)
        sample_count = len(audio) // self.hop_length * self.hop_length
        return TrainingTarget(torch.from_numpy(audio[:sample_count]).view(-1, self.hop_length))


class MelTargets:
    """Mel spectrograms, which are the targets of F5-TTS."""

    def __init__(self, voice: F5Voice, cache: Cache, compute: Compute) -> None:
        self._voice = voice
        self._cache = cache
        self._compute = compute

    @cached_property
    def _voice_identity(self) -> object:
        return _compute_voice_identity(self._voice, self._compute)

    def get(self, utterance: Utterance, batch_index: int) -> TrainingTarget:
        """Return the recording's spectrogram, or without a recording one that the pretrained voice samples."""
        if utterance.audio:
            return TrainingTarget(self._voice.compute_mel(read_audio(utterance.audio, self._voice.sample_rate)))
        line = Line(utterance.text, derive_seed("latent", utterance.id))
        cache_key = compute_hash(
            "self-spoken", self._voice_identity, self._voice.front_end.encode(line.text), line.seed
        )
        return TrainingTarget.from_arrays(self._cache.fetch(cache_key, lambda: self._sample_mel(line)))

    def _sample_mel(self, line: Line) -> Arrays:
        return TrainingTarget(self._voice.sample_mel(line, self._compute)).to_arrays()
