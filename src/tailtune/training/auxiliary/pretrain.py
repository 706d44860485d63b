"""Pretraining the posterior encoder and discriminator that a VITS voice lacks, with the voice frozen."""

import logging
from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from tailtune.compute import fork_seeded_rng, hash_state_dict
from tailtune.corpora.audio import DECODER_VERSION
from tailtune.optimization import minimize_loss
from tailtune.storage.cache import Cache
from tailtune.storage.hashing import compute_hash, derive_seed, hash_file
from tailtune.training.auxiliary.discriminator import Discriminator
from tailtune.training.auxiliary.fitting import load_or_fit_weights
from tailtune.training.auxiliary.posterior import Posterior
from tailtune.training.context import TrainingContext
from tailtune.training.data import BatchSource, Example
from tailtune.training.objectives.vits import KLDivergence, MelReconstruction
from tailtune.training.step import VitsStep
from tailtune.training.targets import TargetProvider
from tailtune.voices.base import Line
from tailtune.voices.vits.encoder import PackedEncoder
from tailtune.voices.vits.voice import VitsVoice

logger = logging.getLogger(__name__)

_WARMUP_STEPS = 10


class Pretrainer:
    """Pretrains the auxiliary networks on the run's recordings.

    It uses the texts without respellings and the batches of seed 0, so that all runs of a sweep share the cache entry.
    """

    def __init__(self, context: TrainingContext, waveforms: TargetProvider, posterior: Posterior) -> None:
        pretrained = context.pretrained_voice
        utterances = [example.utterance for example in context.examples]
        examples = [Example(utterance, pretrained.front_end.encode(utterance.text)) for utterance in utterances]
        self.context = context
        self.settings = context.recipe.auxiliary
        self.posterior = posterior.to(context.compute.device)
        self.batches = BatchSource(examples, waveforms, context.recipe.batch_size, seed=0)
        self.step_count = context.recipe.discriminator_warmup
        self.cache_key = self._compute_cache_key()
        context.voice.network.to(context.compute.device)

    def _compute_cache_key(self) -> str:
        """Hash the voice, the settings, and the texts and recordings of every pretraining batch."""
        indices = [index for step in range(2 * self.step_count) for index in self.batches.sample_indices(step)]
        utterances = [self.batches.examples[index].utterance for index in indices]
        file_hashes = {path: hash_file(path) for path in {utterance.audio for utterance in utterances} if path}
        audio_hashes = [utterance.audio and file_hashes[utterance.audio] for utterance in utterances]
        lines = [Line(utterance.text) for utterance in utterances]
        clip_keys = self.context.pretrained_voice.keys(lines, self.context.compute)
        return compute_hash(clip_keys, audio_hashes, DECODER_VERSION, self.step_count, self.settings.model_dump())

    def pretrain_posterior(self) -> None:
        """Adapt a fitted posterior encoder to the corpus's speaker, by the KL and mel losses."""
        step_count = 2 * self.step_count
        kl_loss = KLDivergence()
        mel_loss = MelReconstruction()
        mel_loss.prepare(self.context, self.batches.targets)
        mel_loss.to(self.context.compute.device)

        def compute_loss(index: int) -> Tensor:
            step = self._create_step(index)
            with fork_seeded_rng(step.seed, step.compute.device):
                return kl_loss(step) + self.settings.posterior_mel_weight * mel_loss(step)

        def get_learning_rate(index: int) -> float:
            return self.settings.posterior_warmup_lr * min((index + 1) / _WARMUP_STEPS, 1 - index / step_count)

        self.posterior.requires_grad_(True)
        self._train("the posterior encoder", self.posterior, compute_loss, get_learning_rate, step_count)

    def pretrain_discriminator(self, discriminator: Discriminator) -> None:
        """Train `discriminator` to separate the recordings from the frozen voice's reconstructions."""

        def compute_loss(index: int) -> Tensor:
            step = replace(self._create_step(index), discriminator=discriminator)
            with fork_seeded_rng(step.seed, step.compute.device), torch.no_grad():
                _ = step.segments  # cached here, without a graph through the voice
            return step.compute_discriminator_loss()

        discriminator.to(self.context.compute.device)
        learning_rate = self.settings.discriminator_warmup_lr
        self._train("the discriminator", discriminator, compute_loss, lambda _: learning_rate, self.step_count)

    def _create_step(self, index: int) -> VitsStep:
        context = self.context
        voice = context.voice
        assert isinstance(voice, VitsVoice)
        return VitsStep(
            voice=voice,
            batch=self.batches.build_batch(index),
            rows=context.rows,
            compute=context.compute,
            update=0,
            seed=derive_seed("warm-up", index),
            dropout=0.0,
            get_encoder=lambda: PackedEncoder(voice.network.text_encoder, context.compute.dtype),
            posterior=self.posterior,
        )

    def _train(
        self,
        name: str,
        network: nn.Module,
        compute_loss: Callable[[int], Tensor],
        get_learning_rate: Callable[[int], float],
        step_count: int,
    ) -> None:
        cache_key = compute_hash(
            "warmed up", name, hash_state_dict(network), hash_state_dict(self.posterior), self.cache_key
        )
        pretrain_network(
            name, network, compute_loss, get_learning_rate, step_count, cache_key, self.context.scorer.cache
        )


def pretrain_network(
    name: str,
    network: nn.Module,
    compute_loss: Callable[[int], Tensor],
    get_learning_rate: Callable[[int], float],
    step_count: int,
    cache_key: str,
    cache: Cache,
) -> None:
    """Minimize each step's loss at its learning rate with VITS's optimizer, or load the result from the cache."""

    def fit_network() -> None:
        logger.info(f"Pretraining {name} with the voice frozen; the result is cached.")
        optimizer = torch.optim.AdamW(network.parameters(), lr=1.0, fused=True, **VitsVoice.ADAM_DEFAULTS)
        minimize_loss(name, compute_loss, LambdaLR(optimizer, get_learning_rate), step_count)

    load_or_fit_weights(network, fit_network, cache_key, cache)
