"""The part of a run that E2 and E4 share: from examples to trained weights and their token table."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from lightning import Callback
from torch import Tensor

from tailtune.analysis.intervals import serialize_estimates
from tailtune.analysis.words import compute_watch_metrics
from tailtune.components import Component, build_component, describe_component
from tailtune.corpora.validation import ValidatedCorpus
from tailtune.errors import UserError
from tailtune.probing.metrics import compute_selection_metrics
from tailtune.probing.sentences import choose_sentences
from tailtune.probing.trials import Trial
from tailtune.probing.verifier import Verifier
from tailtune.settings import Recipe
from tailtune.storage.hashing import compute_hash
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.dry_run import DryRunReport
from tailtune.tasks.evaluation_context import EvaluationContext
from tailtune.tasks.results import TrainingResult
from tailtune.tasks.run_loggers import Loggers, RunLoggers
from tailtune.tasks.runner import PreparedRun, Summary
from tailtune.text.symbols import describe_symbol
from tailtune.training.callbacks.checkpoint import CheckpointCallback
from tailtune.training.callbacks.embedding_monitor import EmbeddingMonitor
from tailtune.training.callbacks.probe import ProbeCallback
from tailtune.training.callbacks.progress import ProgressCallback
from tailtune.training.callbacks.word_error import WordErrorCallback
from tailtune.training.checkpoint_io import Checkpoint, SafetensorsCheckpointIO
from tailtune.training.checkpoint_migration import upgrade_format_1
from tailtune.training.context import TrainingContext
from tailtune.training.critic import load_critic
from tailtune.training.data import Example, FinetuningDataModule
from tailtune.training.factory import ModuleFactory
from tailtune.training.history import TrainingHistory
from tailtune.training.loggers import FaultTolerantLogger
from tailtune.training.modules import FinetuningModule
from tailtune.training.recipe import RecipeComponents, describe_recipe
from tailtune.training.trainer import fit_module
from tailtune.training.watch import WordErrorValidationConfig
from tailtune.trees import convert_to_json, replace_path_prefix
from tailtune.voices.trainable import TrainableVoice

logger = logging.getLogger(__name__)

type Callbacks = Callback | Sequence[Component] | Mapping[str, Component] | None


def require_trainable_voice(voice: Any) -> None:
    """Raise `UserError` unless `voice` is a `TrainableVoice`."""
    if not isinstance(voice, TrainableVoice):
        raise UserError(
            f"{voice.name} supports synthesis only, and cannot be trained. Choose voice=piper, mms, coqui or f5."
        )


@dataclass(frozen=True)
class TrainingOutcome:
    """The probe tokens, trained weights and summary entries of a finished training."""

    tokens: pd.DataFrame
    weights: dict[str, Tensor]  # the trained weights other than the rows, with any adapters merged
    summary: dict[str, Any]


class TrainingRun:
    """Trains `voice` in place. `evaluation.voice` is the pretrained voice, which supplies the targets.

    `row_labels` names the row of each trained symbol in the curves, and `arms` has E2's count for each letter.
    """

    def __init__(
        self,
        evaluation: EvaluationContext,
        voice: TrainableVoice,
        corpus: ValidatedCorpus,
        examples: Sequence[Example],
        recipe: Recipe,
        trials: Sequence[Trial],
        row_labels: Mapping[str, str],
        arms: Mapping[str, int],
        watch: WordErrorValidationConfig | None,
        callbacks: Callbacks,
    ) -> None:
        assert isinstance(evaluation.voice, TrainableVoice)
        job = evaluation.job
        scorer = evaluation.scorer
        self.evaluation = evaluation
        self.corpus = corpus
        self.trials = trials
        self.row_labels = row_labels
        self.arms = arms
        self.watch = watch
        self.update_count = min(job.trainer.fast_dev_updates or recipe.updates, recipe.updates)
        self.recipe_description = describe_recipe(recipe)  # before training changes any instance
        self.callbacks = _name_callbacks(callbacks)
        self.callback_description = describe_component(self.callbacks, "callbacks")
        self.context = TrainingContext(
            voice=voice,
            pretrained_voice=evaluation.voice,
            symbols=list(row_labels),
            examples=examples,
            recipe=recipe,
            trainer_settings=job.trainer.apply_default_flags(gradient_clip_val=voice.GRADIENT_CLIP_VAL),
            seed=job.seed,
            scorer=scorer,
            words=evaluation.word_selector.words,
            critic=load_critic(recipe.critic, job.language, next(iter(scorer.rulers), None)) if recipe.critic else None,
            target_phones=frozenset(
                phone
                for trial in trials
                if row_labels.keys() >= set(trial.item.symbols)
                for phone in trial.item.span.phones
            ),
        )
        self.components = RecipeComponents.build(self.context)
        self.user_callbacks = [
            build_component(node, f"callbacks.{name}", Callback) for name, node in self.callbacks.items()
        ]
        self.verifier = watch and self._create_verifier(watch)

    def _create_verifier(self, watch: WordErrorValidationConfig) -> Verifier:
        """Return the word verifier of `watch`, on sentences that are not in the training text."""
        job = self.evaluation.job
        scorer = self.evaluation.scorer
        training_texts = [example.utterance.text for example in self.context.examples]
        sentences, _ = choose_sentences(watch.corpus, watch.words, job.language, job.seed, scorer.cache, training_texts)
        return Verifier(watch.recognisers, sentences, job.language, watch.words.spellings, scorer.compute, scorer.cache)

    def prepare_run[Result: TrainingResult](
        self,
        *,
        task: str,
        result_type: type[Result],
        report: DryRunReport,
        build_setup: Callable[[], Summary],
        execute: Callable[[RunDirectory, RunLoggers], Summary],
        config: Mapping[str, Any] | None,
        loggers: Loggers,
    ) -> PreparedRun[Result]:
        """Return the run of an experiment, with this training's job, models, floors and resolved config."""
        return PreparedRun(
            job=self.evaluation.job,
            task=task,
            result_type=result_type,
            report=report,
            build_setup=build_setup,
            execute=execute,
            models=list(filter(None, [self.evaluation.scorer, self.context.critic, self.verifier])),
            get_floors=self.evaluation.get_floor_files,
            config=config,
            resolved_config=self.get_resolved_config(),
            loggers=loggers,
        )

    def build_setup(self) -> dict[str, Any]:
        """Return every input that the result depends on. A run resumes only if these match."""
        job = self.evaluation.job
        voice = self.context.voice
        corpus = self.corpus.corpus
        setup = self.evaluation.build_setup([trial.item.text for trial in self.trials])
        setup["corpus"] = {"name": corpus.name, "identity": corpus.compute_identity()}
        setup["inputs"]["voice_defaults"] = {**voice.ADAM_DEFAULTS, "gradient_clip_val": voice.GRADIENT_CLIP_VAL}
        flags = describe_component(job.trainer.result_flags, "trainer")
        # Mask `run_dir` in callback arguments, so that the setup does not depend on the output directory.
        callbacks = replace_path_prefix(self.callback_description, str(job.run_dir), "${run_dir}")
        setup["recipe"] = {**self.recipe_description, "callbacks": callbacks, "trainer": flags}
        if critic := self.context.critic:
            setup["critic"] = {"name": critic.name, "identity": critic.identity}
        if self.watch and self.verifier:
            sample = self.watch.words.model_dump(include={"sentences", "takes"}) | {"corpus": self.watch.corpus.name}
            setup["watch"] = {**sample, "recognisers": self.verifier.build_record()["recognisers"]}
            words = [sentence.words for sentence in self.verifier.sentences]
            setup["inputs"]["watch_identity"] = compute_hash(words, self.verifier.get_human_clips().keys)[:16]
        return setup

    def get_resolved_config(self) -> dict[str, Any]:
        """Return the constants that the voice supplied, for `config.yaml`."""
        optimizer = describe_component(self.components.create_optimizer, "optimizer")
        flags = describe_component(self.context.trainer_settings.lightning_flags, "trainer")
        return {**self.evaluation.get_resolved_config(), "optimizer": optimizer, "trainer": flags}

    def describe_training(self) -> str:
        """Return the dry run's description of the trained weights, data, loss and optimizer."""
        context = self.context
        recipe = context.recipe
        scope_names = {"text_encoder": "its text encoder", "whole": "all of its other modules"}
        scope = scope_names.get(str(recipe.scope), ", ".join(recipe.scope))
        weight_count = sum(weight.numel() for weight in context.weights.values())
        weights_clause = f" and {weight_count:,} weights in {scope}" if weight_count else ""
        learning_rates = {"lr": recipe.lr, "row_lr": recipe.row_lr}
        rates_clause = ", ".join(f"{name}={value:g}" for name, value in learning_rates.items() if value)
        critic_sentence = f" The ruler {context.critic.name} would be the critic." if context.critic else ""
        objectives = [f"{objective.weight:g} × {name}" for name, objective in self.components.objectives.items()]
        return (
            f"{len(context.symbols)} rows of {context.pretrained_voice.name}{weights_clause} would train for "
            f"{self.update_count} updates ({rates_clause}), on {len(context.examples)} utterances of "
            f"{self.corpus.corpus.name}.{critic_sentence}\n"
            f"Loss: {' + '.join(objectives)}. Optimizer: {self.components.create_optimizer.func.__name__}.\n"
            f"Rows: {', '.join(map(describe_symbol, context.symbols))}"
        )

    def train(self, directory: RunDirectory, run_loggers: RunLoggers) -> TrainingOutcome:
        """Train from the start or from the directory's checkpoint."""
        settings = self.context.trainer_settings
        factory = ModuleFactory(self.context, self.components)
        module, batches = factory.build(self.update_count * settings.batches_per_update)
        probe_interval = settings.fast_dev_updates or self.evaluation.probe.every
        data_module = FinetuningDataModule(batches, self.update_count, probe_interval, settings.batches_per_update)
        history = TrainingHistory(directory)
        monitor = EmbeddingMonitor(list(self.row_labels.values()))
        update_count = self._fit(module, data_module, history, monitor, run_loggers.get_lightning_loggers())
        summary = {
            "updates": update_count,
            "selection": compute_selection_metrics(history.tokens, self.evaluation.get_floors()),
            "rows": monitor.measure_rows(module),
            "trained": self._summarize_trained(module),
            **factory.summary,
            "corpus": self.corpus.build_record(),
            "excluded": self.evaluation.word_selector.excluded,
            "seconds": history.seconds,
        }
        if self.watch:
            summary["watch"] = serialize_estimates(compute_watch_metrics(directory.read_word_tokens()))
        return TrainingOutcome(history.tokens, self.components.merge_weights(self.context), summary)

    def _fit(
        self,
        module: FinetuningModule,
        data_module: FinetuningDataModule,
        history: TrainingHistory,
        monitor: EmbeddingMonitor,
        loggers: Sequence[FaultTolerantLogger],
    ) -> int:
        """Train `module`, record its metrics in `history`, and return the number of completed updates."""
        job = self.evaluation.job
        directory = history.directory
        probe = self._create_probe_callback(history)
        checkpoint_io = SafetensorsCheckpointIO(partial(upgrade_format_1, module))

        def restore_checkpoint() -> Checkpoint:
            """Load the last checkpoint into `module` and `history`, and return it."""
            checkpoint = checkpoint_io.load_checkpoint(directory.checkpoint_path)
            history.restore(checkpoint["global_step"], checkpoint["run"]["seconds"])
            probe.discard_foreign_tokens()
            if convert_to_json(checkpoint["run"]["front_end"]) != convert_to_json(module.voice.front_end.record()):
                logger.warning("The run started with an earlier text front end, so its baseline is scored again.")
                probe.rescore_update(0)
                module.load_state_dict(checkpoint["state_dict"], strict=False)
                if checkpoint["run"]["is_finished"]:
                    probe.rescore_update(checkpoint["global_step"])
                history.write_tables()
            module.load_state_dict(checkpoint["state_dict"], strict=False)
            return checkpoint

        checkpoint = restore_checkpoint() if directory.checkpoint_path.exists() else None
        for update, metrics in history.curves.items():
            for run_logger in loggers:
                run_logger.log_metrics(metrics, update)
        if checkpoint and checkpoint["run"]["is_finished"]:
            return checkpoint["global_step"]
        callbacks: list[Callback] = [ProgressCallback(history, self.update_count), monitor, probe]
        if self.watch and self.verifier:
            take_count = self.watch.words.takes or 1
            callbacks.append(WordErrorCallback(module.voice, self.verifier, history, job.seed, take_count))
        callbacks += [*self.user_callbacks, CheckpointCallback(history, job.trainer.checkpoint_every)]
        resume_path = directory.checkpoint_path if checkpoint else None
        start_update = checkpoint["global_step"] if checkpoint else 0
        all_loggers = [*loggers, FaultTolerantLogger(history)]
        fit_module(
            module, data_module, callbacks, all_loggers, checkpoint_io, directory.path, resume_path, start_update
        )
        return restore_checkpoint()["global_step"]  # under `ddp_spawn`, other processes did the work

    def _create_probe_callback(self, history: TrainingHistory) -> ProbeCallback:
        evaluation = self.evaluation
        return ProbeCallback(
            voice=self.context.voice,
            trials=self.trials,
            scorer=evaluation.scorer,
            floors=evaluation.get_floors(),
            history=history,
            update_count=self.update_count,
            arms=self.arms,
            audio_sample_count=evaluation.job.logger.audio_samples,
        )

    def _summarize_trained(self, module: FinetuningModule) -> dict[str, Any]:
        """Return the summary's `trained` entry: the scope, weight count, module names and objective names."""
        trainable_names = [
            name for name, weight in module.named_parameters() if weight.requires_grad and weight is not module.rows
        ]
        return {
            "scope": self.context.recipe.scope,
            "weights": sum(weight.numel() for weight in (module.rows, *self.context.weights.values())),
            "modules": sorted(
                {"rows", *(".".join(name.removeprefix("network.").split(".")[:2]) for name in trainable_names)}
            ),
            "losses": list(self.components.objectives),
        }


def _name_callbacks(callbacks: Callbacks) -> dict[str, Component]:
    """Return the callbacks by name. A list is named by its indices, and a lone callback or node is one item."""
    if isinstance(callbacks, Callback) or (isinstance(callbacks, Mapping) and "_target_" in callbacks):
        callbacks = [callbacks]
    items = callbacks.items() if isinstance(callbacks, Mapping) else enumerate(callbacks or ())
    return {str(name): callback for name, callback in items if callback is not None}
