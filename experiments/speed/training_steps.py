"""Benchmarks of one training update: of embedding rows alone, and of every weight."""

import copy
import statistics
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import soundfile
import torch
from stock import POSTERIOR_LAYER_COUNT, StockBaseline, StockBatch, step_optimizer
from timing import estimate_arithmetic_limit, time_interleaved
from workload import BATCH_SIZE, SEED, Workload

from tailtune.compute import Compute
from tailtune.probing.scoring import Scorer
from tailtune.settings import Recipe, TrainerConfig
from tailtune.storage.cache import Cache
from tailtune.training.auxiliary.discriminator import Discriminator
from tailtune.training.auxiliary.posterior import ReleasedPosterior
from tailtune.training.context import TrainingContext
from tailtune.training.data import BatchSource, Example
from tailtune.training.factory import ModuleFactory
from tailtune.training.modules import ModuleParts
from tailtune.training.recipe import RecipeComponents
from tailtune.training.targets import WaveformTargets
from tailtune.voices.vits.network import build_network
from tailtune.voices.vits.state_dict_mapping import StateDictMapper
from tailtune.voices.vits.voice import VitsVoice

type UpdateFunction = Callable[[int], None]  # trains on the batch with this index

BATCH_COUNT = 6  # one warm-up batch and five timed ones


def time_row_step(workload: Workload, dtype: torch.dtype | None = None) -> dict[str, float]:
    """Time the median update on 8 sentences of 9 words, all of which contain trained rows.

    In the first call, tailtune's time includes sampling the latents. Later calls read them from the cache.
    """
    compute = replace(workload.compute, dtype=dtype or workload.compute.dtype)
    examples = workload.generate_examples(word_count=9, sentence_count=BATCH_SIZE * BATCH_COUNT)
    batches = workload.build_stock_batches(examples, workload.synthesize_clips(examples))
    run_update = _build_row_update(workload, examples, compute)
    stock_steps = {name: baseline.run_row_step for name, baseline in workload.baselines.items()}
    medians = _time_median_updates(run_update, stock_steps, batches)
    limits = [estimate_arithmetic_limit(partial(run_update, index), compute) for index in range(1, len(batches))]
    return {**medians, "arithmetic_limit": statistics.median(limits)}


def time_full_step(workload: Workload) -> dict[str, float]:
    """Time the median update of every weight, on 8 sentences of 6 words. Both sides have all of VITS's modules."""
    examples = workload.generate_examples(word_count=6, sentence_count=BATCH_SIZE * BATCH_COUNT)
    clips = workload.synthesize_clips(examples)
    batches = workload.build_stock_batches(examples, clips)
    baselines = workload.create_baselines()  # the shared ones stay frozen for the other benchmarks
    for baseline in baselines.values():
        baseline.unfreeze_all_weights()
    recordings = [_save_recording(workload, example, clip) for example, clip in zip(examples, clips, strict=True)]
    run_update = _build_full_update(workload, baselines["stock"], recordings)
    stock_steps = {name: baseline.run_full_step for name, baseline in baselines.items()}
    medians = _time_median_updates(run_update, stock_steps, batches)
    limit = estimate_arithmetic_limit(partial(run_update, len(batches) - 1), workload.compute)
    return {**medians, "arithmetic_limit": limit}


def _time_median_updates(
    run_update: UpdateFunction, stock_steps: Mapping[str, Callable[[StockBatch], None]], batches: list[StockBatch]
) -> dict[str, float]:
    """Return the median seconds of an update for tailtune and for each baseline."""

    def run_stock_update(name: str, batch_index: int) -> None:
        stock_steps[name](batches[batch_index])

    stock_updates = {name: partial(run_stock_update, name) for name in stock_steps}
    seconds = time_interleaved({"ours": run_update, **stock_updates}, range(len(batches)))
    return {name: statistics.median(values) for name, values in seconds.items()}


def _save_recording(workload: Workload, example: Example, clip: np.ndarray) -> Example:
    path = workload.temporary_directory / f"{example.utterance.id}.wav"
    soundfile.write(path, clip, workload.voice.sample_rate, "FLOAT")
    return replace(example, utterance=replace(example.utterance, audio=path))


def _create_context(
    workload: Workload, voice: VitsVoice, examples: list[Example], recipe: Recipe, compute: Compute
) -> TrainingContext:
    return TrainingContext(
        voice=copy.deepcopy(voice),
        pretrained_voice=voice,
        symbols=list(workload.sounds.values()),
        examples=examples,
        recipe=recipe,
        trainer_settings=TrainerConfig(),
        seed=SEED,
        scorer=Scorer([workload.ruler], "en-us", compute, Cache(workload.temporary_directory / "latents")),
        words=workload.word_selector.words,
    )


def _build_row_update(workload: Workload, examples: list[Example], compute: Compute) -> UpdateFunction:
    """Return a function that runs one update of the default recipe, including building its batch."""
    context = _create_context(workload, workload.voice, examples, Recipe(batch_size=BATCH_SIZE), compute)
    module, source = ModuleFactory(context, RecipeComponents.build(context)).build(batch_count=0)
    optimizer = module.to(compute.device).configure_optimizers()["optimizer"]

    def run_update(batch_index: int) -> None:
        with module.start_step(source.build_batch(batch_index)) as step:
            losses = module.compute_losses(step, module.objectives)
        step_optimizer(optimizer, module.sum_losses(losses.values()))

    return run_update


def _build_full_update(workload: Workload, baseline: StockBaseline, examples: list[Example]) -> UpdateFunction:
    """Return a function that runs one tailtune update on the weights of `baseline`. Reading audio is not timed."""
    weights = StateDictMapper(baseline.model.state_dict(), (), r"(?!disc\.)").get_weights()
    config = copy.deepcopy(workload.voice.network.config)
    config.model_args.num_layers_posterior_encoder = POSTERIOR_LAYER_COUNT
    network, voice_parts = build_network(config, weights)
    voice = replace(workload.voice, network=network, parts=voice_parts)
    recipe = Recipe(name="row_lr", scope="whole", lr=2e-4, batch_size=BATCH_SIZE)
    context = _create_context(workload, voice, examples, recipe, workload.compute)
    components = RecipeComponents.build(context)
    waveforms = WaveformTargets(voice.sample_rate, voice.hop_length)
    for objective in components.objectives.values():
        objective.prepare(context, waveforms)
    # ModuleFactory would pretrain the discriminator, which does not change the cost of an update.
    posterior = ReleasedPosterior(context.voice)
    parts = ModuleParts(context, components.objectives, components.create_optimizer, posterior, Discriminator())
    module = components.create_module(parts).to(workload.compute.device)
    voice_optimizer, discriminator_optimizer = (entry["optimizer"] for entry in module.configure_optimizers())
    adversarial_names = [name for name, objective in module.objectives.items() if objective.needs_discriminator]
    other_names = [name for name in module.objectives if name not in adversarial_names]
    source = BatchSource(examples, waveforms, BATCH_SIZE, SEED)
    batches = [source.build_batch(index) for index in range(len(examples) // BATCH_SIZE)]

    def run_update(batch_index: int) -> None:
        with module.start_step(batches[batch_index]) as step:
            losses = module.compute_losses(step, other_names)
            step_optimizer(discriminator_optimizer, step.compute_discriminator_loss())
            losses |= module.compute_losses(step, adversarial_names)
        step_optimizer(voice_optimizer, module.sum_losses(losses.values()))

    return run_update
