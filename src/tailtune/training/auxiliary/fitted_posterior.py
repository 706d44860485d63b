"""Fitting a posterior encoder for a voice that was released without one.

The encoder learns to invert the voice's decoder, from (audio, latent) pairs that the voice synthesizes.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tailtune.compute import Compute, fork_seeded_rng
from tailtune.progress import show_progress
from tailtune.settings import Auxiliary
from tailtune.storage.cache import Cache
from tailtune.storage.hashing import compute_hash
from tailtune.training.auxiliary.fitting import fit_on_frames, load_or_fit_weights
from tailtune.training.auxiliary.posterior import MelPosterior
from tailtune.voices.base import Line
from tailtune.voices.vits.encoder import PackedEncoder
from tailtune.voices.vits.synthesis import Synthesizer
from tailtune.voices.vits.voice import VitsVoice

logger = logging.getLogger(__name__)

_CACHE_VERSION = 1
_HELD_OUT_DIVISOR = 16  # one sentence in this many is held out for the metrics
_WORDS_PER_SENTENCE = 8
_VOCABULARY_SIZE = 5000
_SYNTHESIS_BATCH_SIZE = 16

type _Pair = tuple[Tensor, Tensor]  # a log-mel spectrogram and the latent that it was decoded from, [channels, frames]


def load_or_fit_posterior(
    voice: VitsVoice, words: Sequence[str], settings: Auxiliary, cache: Cache, compute: Compute
) -> tuple[MelPosterior, dict[str, Any]]:
    """Return an encoder fitted on synthesized sentences of random `words`, and its held-out metrics."""
    rng = np.random.default_rng(0)
    vocabulary = np.array(words[:_VOCABULARY_SIZE])
    texts = [" ".join(rng.choice(vocabulary, _WORDS_PER_SENTENCE)) + "." for _ in range(settings.posterior_sentences)]
    lines = [Line(text, seed) for seed, text in enumerate(texts)]
    constants = [settings.posterior_steps, settings.posterior_lr, settings.weight_decay, settings.gradient_clip_val]
    cache_key = compute_hash("posterior", _CACHE_VERSION, constants, voice.keys(lines, compute))
    with fork_seeded_rng(0):
        encoder = MelPosterior(voice.sample_rate, voice.hop_length, voice.table.shape[1]).to(compute.device)
    metrics = load_or_fit_weights(
        encoder, lambda: _fit_posterior(encoder, voice, lines, settings, compute), cache_key, cache
    )
    logger.info(
        f"Fitted posterior encoder, on held-out speech: log-likelihood gain {metrics['nats_per_frame']:.0f} nats per "
        f"frame, R² of the resynthesized spectrogram {metrics['round_trip_r2']:.0%}."
    )
    return encoder.requires_grad_(False), metrics


def _compute_nll(mean: Tensor, log_scale: Tensor, latent: Tensor) -> Tensor:
    """Return the mean Gaussian negative log-likelihood per frame, without its constant term."""
    return (log_scale + 0.5 * ((latent - mean) * torch.exp(-log_scale)).square()).sum(1).mean()


def _fit_posterior(
    encoder: MelPosterior, voice: VitsVoice, lines: Sequence[Line], settings: Auxiliary, compute: Compute
) -> dict[str, float]:
    """Fit `encoder` in place, and return its metrics on the held-out `lines`."""
    logger.info(f"{voice.name} has no posterior encoder. Fitting one on synthesized speech; the result is cached.")
    text_encoder, synthesizer = voice.prepare_synthesis(compute)
    pairs = _synthesize_pairs(encoder, voice, text_encoder, synthesizer, lines)
    held_out_count = max(len(lines) // _HELD_OUT_DIVISOR, 1)
    training_mel, training_latent = _concatenate_pairs(pairs[held_out_count:])

    def compute_loss(mel: Tensor, latent: Tensor) -> Tensor:
        mean, log_scale = encoder(mel)
        return _compute_nll(mean, log_scale, latent)

    fit_on_frames(
        "the posterior encoder",
        encoder,
        compute_loss,
        (training_mel, training_latent),
        settings.posterior_steps,
        settings.posterior_lr,
        settings,
        compute,
    )
    held_out = _concatenate_pairs(pairs[:held_out_count])
    return _evaluate_posterior(encoder, synthesizer, held_out, training_latent, compute)


def _synthesize_pairs(
    encoder: MelPosterior,
    voice: VitsVoice,
    text_encoder: PackedEncoder,
    synthesizer: Synthesizer,
    lines: Sequence[Line],
) -> list[_Pair]:
    sampling = replace(voice.sampling, noise=1.0)
    pairs = []
    with show_progress("Synthesizing posterior encoder data", len(lines)) as advance:
        for batch in batched(lines, _SYNTHESIS_BATCH_SIZE, strict=False):
            ids = [voice.front_end.encode(line.text) for line in batch]
            samples = synthesizer.sample_prior(text_encoder, ids, [line.seed for line in batch], sampling)
            latents = synthesizer.apply_flow([sample.latent for sample in samples], reverse=True)
            for latent, audio in zip(latents, synthesizer.decode(latents), strict=True):
                pairs.append((encoder.extract_features(audio), latent.T.float()))
            advance(len(batch))
    return pairs


def _concatenate_pairs(pairs: Sequence[_Pair]) -> _Pair:
    mels, latents = zip(*pairs, strict=True)
    return torch.cat(mels, dim=1), torch.cat(latents, dim=1)


@torch.no_grad()
def _evaluate_posterior(
    encoder: MelPosterior, synthesizer: Synthesizer, held_out: _Pair, training_latent: Tensor, compute: Compute
) -> dict[str, float]:
    """Return the log-likelihood gain per frame over a constant Gaussian, and the resynthesized spectrogram's R²."""
    mel, latent = held_out
    mean, log_scale = encoder(mel[None])
    baseline_mean = training_latent.mean(1)[None, :, None]
    baseline_log_scale = training_latent.std(1).log()[None, :, None]
    baseline_nll = _compute_nll(baseline_mean, baseline_log_scale, latent[None])
    noise = torch.from_numpy(np.random.default_rng(0).standard_normal(mean.shape, np.float32)).to(mean.device)
    (audio,) = synthesizer.decode([(mean + noise * log_scale.exp())[0].T.to(compute.dtype)])
    unexplained_variance = (encoder.extract_features(audio) - mel).square().mean() / mel.var(1).mean()
    return {
        "nats_per_frame": float(baseline_nll - _compute_nll(mean, log_scale, latent[None])),
        "round_trip_r2": float(1 - unexplained_variance),
    }
