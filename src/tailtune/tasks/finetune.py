"""Finetune a voice with any recipe, and keep the result only if the whole voice passes the gate."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tailtune.analysis.finetuning import select_target_letters
from tailtune.corpora.base import Corpus
from tailtune.errors import UserError
from tailtune.rulers.base import Ruler
from tailtune.settings import Job, Probe, Recipe, TargetLetters
from tailtune.tasks.evaluation_context import EvaluationContext
from tailtune.tasks.preceding_audit import prepare_after_audit, read_audit_summary
from tailtune.tasks.results import FinetuningResult
from tailtune.tasks.run_loggers import Loggers
from tailtune.tasks.runner import PreparedRun
from tailtune.tasks.task import PreparedTask, define_task
from tailtune.tasks.training_run import Callbacks, require_trainable_voice
from tailtune.tasks.voice_finetuning import VoiceFinetuningExperiment
from tailtune.training.critic import load_critic
from tailtune.training.phrases import Phrases
from tailtune.training.user_text import read_user_lines
from tailtune.training.watch import WordErrorValidationConfig
from tailtune.voices.trainable import TrainableVoice
from tailtune.voices.vits.voice import VitsVoice


@define_task
def finetune_voice(
    job: Job,
    voice: TrainableVoice,
    rulers: Sequence[Ruler],
    corpus: Corpus | Phrases = Phrases(),
    intervention: TargetLetters = TargetLetters(),
    recipe: Recipe = Recipe(name="asr_guided"),
    probe: Probe = Probe(selection_words=12, reserve_words=30, every=100),
    config: Mapping[str, Any] | None = None,
    watch: WordErrorValidationConfig | None = None,
    callbacks: Callbacks = None,
    logger: Loggers = None,
) -> PreparedTask[FinetuningResult]:
    """Train a copy of `voice`, and compare it with `voice` on probe words and sentences.

    Without recordings, letters or an audit, the voice is audited first, in a directory beside the run's.
    """
    require_trainable_voice(voice)
    if job.trainer.fast_dev_updates:
        probe = probe.model_copy(update={"screening_words": 1, "selection_words": 1, "reserve_words": 1})
        intervention = intervention.model_copy(update={"sentences": 2})
    evaluation = EvaluationContext.create(job, voice, rulers, probe)
    _validate_settings(evaluation, corpus, intervention, recipe)
    text_path = intervention.text
    user_lines = read_user_lines(text_path.expanduser(), voice.front_end, job.language) if text_path else []

    def prepare_training(audit_directory: Path | None) -> PreparedRun[FinetuningResult]:
        letters = list(intervention.letters)
        if audit_directory:
            letters += select_target_letters(read_audit_summary(audit_directory, job, voice))
        experiment = VoiceFinetuningExperiment(
            evaluation, corpus, intervention, list(dict.fromkeys(letters)), user_lines, recipe, watch, callbacks
        )
        return experiment.training.prepare_run(
            task="finetune",
            result_type=FinetuningResult,
            report=experiment.build_dry_run_report(),
            build_setup=experiment.build_setup,
            execute=experiment.execute,
            config=config,
            loggers=logger,
        )

    if intervention.letters or intervention.audit or isinstance(corpus, Corpus):
        return prepare_training(intervention.audit)
    return prepare_after_audit(job, voice, rulers, probe, logger, FinetuningResult, prepare_training)


def _validate_settings(
    evaluation: EvaluationContext, corpus: object, intervention: TargetLetters, recipe: Recipe
) -> None:
    """Raise `UserError` for settings that cannot work, before the slow audit."""
    if not isinstance(corpus, Corpus | Phrases):
        raise UserError("experiment=finetune needs corpus=phrases, or recordings such as corpus=ljspeech.")
    if isinstance(corpus, Corpus):
        if intervention.text:
            raise UserError(f"intervention.text={intervention.text} has no recordings, so it needs corpus=phrases.")
        if recipe.scope == "rows" and not (intervention.letters or intervention.audit):
            raise UserError(f"recipe={recipe.name} trains the embeddings of intervention.letters, which is empty.")
    if recipe.critic:
        if not isinstance(evaluation.voice, VitsVoice):
            raise UserError(
                f"recipe={recipe.name} needs a VITS voice, and {evaluation.voice.name} is not one. "
                "Use recipe=standard with recordings."
            )
        load_critic(recipe.critic, evaluation.job.language, evaluation.scorer.rulers[0])
