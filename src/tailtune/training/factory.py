"""The slow preparation of a run: training targets, auxiliary networks, and the Lightning module."""

import logging
from dataclasses import replace
from typing import Any

from tailtune.components import call_component
from tailtune.compute import fork_seeded_rng
from tailtune.storage.hashing import derive_seed
from tailtune.training.auxiliary.discriminator import Discriminator
from tailtune.training.auxiliary.fitted_posterior import load_or_fit_posterior
from tailtune.training.auxiliary.posterior import Posterior, ReleasedPosterior
from tailtune.training.auxiliary.pretrain import Pretrainer
from tailtune.training.context import TrainingContext
from tailtune.training.data import BatchSource
from tailtune.training.modules import FinetuningModule, ModuleParts
from tailtune.training.recipe import RecipeComponents
from tailtune.training.targets import (
    EmptyTargets,
    MelTargets,
    RecordedLatents,
    SelfSpokenLatents,
    TargetProvider,
    WaveformTargets,
)
from tailtune.voices.f5.voice import F5Voice
from tailtune.voices.vits.voice import VitsVoice

logger = logging.getLogger(__name__)


class ModuleFactory:
    """Builds a run's module and batches. `summary` records which parts of the voice were released or fitted."""

    def __init__(self, context: TrainingContext, components: RecipeComponents) -> None:
        self.context = context
        self.components = components
        self.summary: dict[str, Any] = {"voice_parts": dict(context.voice.parts)}

    def build(self, batch_count: int) -> tuple[FinetuningModule, BatchSource]:
        """Return the module, and a source whose first `batch_count` batches have their targets ready."""
        context = self.context
        components = self.components
        posterior = self._load_posterior() if isinstance(context.voice, VitsVoice) and context.has_recordings else None
        targets = self._create_targets(posterior)
        trains_rows_only = not context.weights and not components.needs_waveforms(context)
        batches = BatchSource(
            context.examples, targets, context.recipe.batch_size, context.seed, context.row_ids, trains_rows_only
        )
        batches.prepare_targets(batch_count)
        parts = ModuleParts(context, components.objectives, components.create_optimizer)
        if posterior and isinstance(targets, WaveformTargets):
            discriminator = self._prepare_waveform_networks(targets, posterior)
            parts = replace(parts, posterior=posterior, discriminator=discriminator)
        with fork_seeded_rng(derive_seed("module", context.seed)):
            for objective in components.objectives.values():
                objective.prepare(context, targets)
                self.summary |= objective.summarize()
            return call_component(components.create_module, "recipe.module", parts), batches

    def _load_posterior(self) -> Posterior:
        context = self.context
        assert isinstance(context.voice, VitsVoice) and isinstance(context.pretrained_voice, VitsVoice)
        if context.voice.parts["posterior_encoder"] != "absent":
            return ReleasedPosterior(context.voice)
        posterior, metrics = load_or_fit_posterior(
            context.pretrained_voice, context.words, context.recipe.auxiliary, context.scorer.cache, context.compute
        )
        self.summary["posterior_encoder"] = metrics
        self.summary["voice_parts"]["posterior_encoder"] = "fitted"
        return posterior

    def _create_targets(self, posterior: Posterior | None) -> TargetProvider:
        context = self.context
        voice = context.pretrained_voice
        cache = context.scorer.cache
        compute = context.compute
        if not self.components.needs_targets:
            return EmptyTargets(context.voice.front_end)
        if isinstance(voice, F5Voice):
            return MelTargets(voice, cache, compute)
        assert isinstance(voice, VitsVoice)
        if posterior is None:
            return SelfSpokenLatents(voice, cache, compute)
        if self.components.needs_waveforms(context):
            return WaveformTargets(voice.sample_rate, voice.hop_length)
        return RecordedLatents(voice, posterior, cache, compute, context.seed, context.recipe.redraw)

    def _prepare_waveform_networks(self, waveforms: WaveformTargets, posterior: Posterior) -> Discriminator | None:
        """Pretrain the networks that the voice lacks, and return the discriminator if an objective needs one."""
        parts = self.summary["voice_parts"]
        discriminator = Discriminator() if self.components.needs_discriminator else None
        if discriminator and not self._load_discriminator(discriminator):
            parts["discriminator"] = "fitted"
        if "fitted" in parts.values():
            pretrainer = Pretrainer(self.context, waveforms, posterior)
            if parts["posterior_encoder"] == "fitted":
                pretrainer.pretrain_posterior()
                posterior.requires_grad_(self.context.recipe.scope == "whole")
            if discriminator and parts["discriminator"] == "fitted":
                pretrainer.pretrain_discriminator(discriminator)
        return discriminator

    def _load_discriminator(self, discriminator: Discriminator) -> bool:
        """Load the released discriminator's weights, and return whether the voice has usable ones."""
        voice = self.context.voice
        assert isinstance(voice, VitsVoice)
        if voice.discriminator is None:
            return False
        weights = voice.discriminator()
        expected_shapes = {name: weight.shape for name, weight in discriminator.state_dict().items()}
        if {name: weight.shape for name, weight in weights.items()} != expected_shapes:
            logger.info(
                f"The discriminator file of {voice.name} does not contain a VITS discriminator. Pretraining a new one."
            )
            return False
        discriminator.load_state_dict(weights)
        return True
