"""E2: teach a voice a second spelling of letters that it knows, from a controlled number of utterances."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import pandas as pd

from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.gaps import compute_arm_metrics
from tailtune.analysis.intervals import serialize_estimates
from tailtune.corpora.base import Corpus
from tailtune.corpora.validation import validate_corpus
from tailtune.errors import UserError
from tailtune.probing.trials import build_trials
from tailtune.rulers.base import Ruler
from tailtune.settings import Job, Probe, Recipe, SecondSpelling
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.dry_run import DryRunReport
from tailtune.tasks.evaluation_context import EvaluationContext
from tailtune.tasks.results import E2Result
from tailtune.tasks.run_loggers import Loggers, RunLoggers
from tailtune.tasks.runner import Summary, is_global_rank_zero, merge_ruler_results
from tailtune.tasks.task import PreparedTask, define_task
from tailtune.tasks.training_run import Callbacks, TrainingRun, require_trainable_voice
from tailtune.training.data import Example
from tailtune.training.interventions import assign_arms, initialize_embedding, respell_utterances
from tailtune.training.self_spoken import SelfSpoken
from tailtune.training.watch import WordErrorValidationConfig
from tailtune.voices.run_changes import save_changes
from tailtune.voices.trainable import TrainableVoice


@define_task
def train_e2(
    job: Job,
    voice: TrainableVoice,
    rulers: Sequence[Ruler],
    corpus: Corpus | SelfSpoken = SelfSpoken(),
    intervention: SecondSpelling = SecondSpelling(),
    recipe: Recipe = Recipe(),
    probe: Probe = Probe(),
    rotation: int | None = None,
    config: Mapping[str, Any] | None = None,
    watch: WordErrorValidationConfig | None = None,
    callbacks: Callbacks = None,
    logger: Loggers = None,
) -> PreparedTask[E2Result]:
    """Train new symbols for known letters on a copy of `voice`, and score them against the plain spellings.

    `rotation` shifts the assignment of letters to arms. It defaults to the seed, modulo the number of arms.
    """
    require_trainable_voice(voice)
    if recipe.name == "repair":
        raise UserError("recipe=repair is for experiment=e4 and e4_lost_rows. Choose one, or use recipe=rows.")
    if job.trainer.fast_dev_updates:
        probe = probe.model_copy(update={"selection_words": 1, "reserve_words": 1})
    evaluation = EvaluationContext.create(job, voice, rulers, probe)
    rotation = (job.seed if rotation is None else rotation) % len(intervention.counts)
    sounds = {letter: evaluation.word_selector.require_common_sounds(letter)[0] for letter in intervention.letters}
    arms = assign_arms(intervention, rotation, sounds, voice.front_end)
    trials = []
    for arm in arms:
        items = evaluation.word_selector.select_for_letter(arm.letter, arm.sound, probe.held_out_words)
        trials += build_trials(items, probe.takes, job.seed)
        trials += build_trials(items, probe.takes, job.seed, arm.symbol)

    probe_words = {trial.item.span.word for trial in trials}
    if isinstance(corpus, SelfSpoken):
        corpus = corpus.generate(evaluation.word_selector, sounds, probe_words)
    validated_corpus = validate_corpus(corpus, evaluation.scorer.cache, job.language, voice.front_end.dropped)
    utterances = validated_corpus.corpus.utterances
    respellings = respell_utterances(utterances, arms, voice.front_end, job.language, probe_words, job.seed)
    trained_voice = copy.deepcopy(voice)
    initial_rows = {
        arm.symbol: initialize_embedding(voice, recipe.row_init, job.seed, arm.letter, arm.sound) for arm in arms
    }
    trained_voice.set_rows(initial_rows)
    examples = [
        Example(utterance, trained_voice.front_end.encode(utterance.text, respelling))
        for utterance, respelling in zip(utterances, respellings, strict=True)
    ]
    row_labels = {arm.symbol: arm.letter for arm in arms}
    utterance_counts = {arm.letter: arm.count for arm in arms}
    training = TrainingRun(
        evaluation,
        trained_voice,
        validated_corpus,
        examples,
        recipe,
        trials,
        row_labels,
        utterance_counts,
        watch,
        callbacks,
    )

    def execute(directory: RunDirectory, run_loggers: RunLoggers) -> Summary:
        outcome = training.train(directory, run_loggers)
        if not is_global_rank_zero(job):
            return {}
        save_changes(directory.final_weights_path, trained_voice, list(row_labels), outcome.weights)
        results = _summarize_arms(outcome.tokens, evaluation.get_floors())
        return {**merge_ruler_results(results), "symbols": [asdict(arm) for arm in arms], **outcome.summary}

    return training.prepare_run(
        task="e2",
        result_type=E2Result,
        report=DryRunReport(training.describe_training(), trials, evaluation.get_floors, utterance_counts),
        build_setup=lambda: {**training.build_setup(), "intervention": intervention.model_dump(), "rotation": rotation},
        execute=execute,
        config=config,
        loggers=logger,
    )


def _summarize_arms(tokens: pd.DataFrame, floors: Mapping[str, FloorEstimator]) -> dict[str, Summary]:
    """Return the summary's `arms` entry for each ruler."""
    results = {}
    for ruler_name, floor_estimator in floors.items():
        arm_metrics = compute_arm_metrics(tokens[tokens["ruler"] == ruler_name], floor_estimator)
        results[ruler_name] = {"arms": {count: serialize_estimates(metrics) for count, metrics in arm_metrics.items()}}
    return results
