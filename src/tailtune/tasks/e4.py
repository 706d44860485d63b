"""E4: train the rows of failing letters on recordings, and keep only those that pass the gate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tailtune.analysis.gate import MIN_WORDS
from tailtune.corpora.base import Corpus
from tailtune.corpora.validation import validate_corpus
from tailtune.errors import UnsupportedLanguageError, UserError
from tailtune.rulers.base import Ruler
from tailtune.settings import Job, Probe, Recipe, RowRepair
from tailtune.tasks.default_recipe import choose_default_recipe
from tailtune.tasks.evaluation_context import EvaluationContext, open_cache
from tailtune.tasks.preceding_audit import prepare_after_audit, read_audit_summary
from tailtune.tasks.results import E4Result
from tailtune.tasks.row_repair import RowRepairExperiment
from tailtune.tasks.run_loggers import Loggers
from tailtune.tasks.runner import PreparedRun, is_global_rank_zero
from tailtune.tasks.task import PreparedTask, define_task
from tailtune.tasks.training_run import Callbacks, require_trainable_voice
from tailtune.text.g2p import PHONEME_BLOCK
from tailtune.text.letters import extract_words
from tailtune.training.interventions import require_unused_symbols
from tailtune.training.watch import WordErrorValidationConfig
from tailtune.voices.trainable import TrainableVoice


@define_task
def train_e4(
    job: Job,
    voice: TrainableVoice,
    rulers: Sequence[Ruler],
    corpus: Corpus,
    intervention: RowRepair,
    recipe: Recipe | None = None,
    probe: Probe = Probe(selection_words=40, reserve_words=50, every=80),
    config: Mapping[str, Any] | None = None,
    watch: WordErrorValidationConfig | None = None,
    callbacks: Callbacks = None,
    logger: Loggers = None,
) -> PreparedTask[E4Result]:
    """Train the embedding rows of failing letters or new symbols on a copy of `voice`, and gate them.

    If `intervention` has no letters, audit or symbols, the voice is audited first, in `<run_dir>-audit`.
    `recipe` defaults to `repair` where the voice supports it, and otherwise to `rows`.
    """
    require_trainable_voice(voice)
    recipe = recipe or choose_default_recipe(job, voice, rulers)
    repair_probe = probe
    if job.trainer.fast_dev_updates:
        repair_probe = probe.model_copy(update={"selection_words": MIN_WORDS, "reserve_words": 1})
    _validate_settings(voice, corpus, intervention, recipe, repair_probe)

    def prepare_repair(intervention: RowRepair) -> PreparedRun[E4Result]:
        failing_letters = _read_failing_letters(intervention, job, voice)
        letters = list(dict.fromkeys([*intervention.letters, *failing_letters]))
        evaluation = _create_evaluation(job, voice, rulers, corpus, intervention, repair_probe)
        experiment = RowRepairExperiment(evaluation, corpus, intervention, letters, recipe, watch, callbacks)
        return experiment.training.prepare_run(
            task="e4",
            result_type=E4Result,
            report=experiment.build_dry_run_report(),
            build_setup=experiment.build_setup,
            execute=experiment.execute,
            config=config,
            loggers=logger,
        )

    if intervention.letters or intervention.audit or intervention.symbols:
        return prepare_repair(intervention)
    if is_global_rank_zero(job):
        validate_corpus(corpus, open_cache(job), job.language)  # reject an invalid corpus before the slow audit

    def prepare_audited_repair(audit_directory: Path) -> PreparedRun[E4Result]:
        return prepare_repair(intervention.model_copy(update={"audit": audit_directory}))

    return prepare_after_audit(job, voice, rulers, probe, logger, E4Result, prepare_audited_repair)


def _create_evaluation(
    job: Job, voice: TrainableVoice, rulers: Sequence[Ruler], corpus: Corpus, intervention: RowRepair, probe: Probe
) -> EvaluationContext:
    """Return the evaluation context. No ruler scores a new symbol, so adding one works in any language."""
    try:
        return EvaluationContext.create(job, voice, rulers, probe)
    except UnsupportedLanguageError:
        if intervention.letters or intervention.audit:
            raise
    texts = [PHONEME_BLOCK.sub(" ", utterance.text) for utterance in corpus.utterances]
    word_counts = Counter(word for text in texts for word in extract_words(text, job.language))
    words = [word for word, _ in word_counts.most_common() if set(word).isdisjoint(intervention.symbols)]
    return EvaluationContext.create_without_rulers(job, voice, probe, words)


def _validate_settings(
    voice: TrainableVoice, corpus: object, intervention: RowRepair, recipe: Recipe, probe: Probe
) -> None:
    """Raise `UserError` for a corpus, recipe, probe size or symbol that E4 cannot use."""
    if not isinstance(corpus, Corpus):
        raise UserError("E4 trains on recordings. Choose a corpus such as corpus=ljspeech, and set corpus.root.")
    if recipe.scope != "rows":
        raise UserError(
            f"E4 trains rows only, and recipe={recipe.name} has recipe.scope={recipe.scope}. Use recipe=repair or rows."
        )
    if intervention.gate and probe.selection_words < MIN_WORDS:
        raise UserError(
            f"With probe.selection_words={probe.selection_words} the gate could never accept a row. "
            f"Set it to at least {MIN_WORDS}."
        )
    require_unused_symbols(intervention.symbols, voice.front_end)


def _read_failing_letters(intervention: RowRepair, job: Job, voice: TrainableVoice) -> list[str]:
    """Return the failing letters of `intervention.audit`, which must match the job's language and `voice`."""
    path = intervention.audit
    if path is None:
        return []
    summary = read_audit_summary(path, job, voice)
    if not (summary["failing_letters"] or intervention.letters or intervention.symbols):
        raise UserError(f"intervention.audit: no letter fails in {path}, so there is nothing to train.")
    return summary["failing_letters"]
