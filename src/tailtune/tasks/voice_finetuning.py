"""The steps of `experiment=finetune` once its target letters are known: train, gate, and score reserve words."""

import copy
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from tailtune.analysis.finetuning import summarize_finetuning
from tailtune.analysis.voice_gate import ORDINARY_SENTENCES, RELEASED, TRAINED, USER_TEXT, decide_gate
from tailtune.corpora.base import Corpus, Utterance
from tailtune.corpora.validation import validate_corpus
from tailtune.errors import UserError
from tailtune.probing.finetuning_trials import build_finetuning_trials
from tailtune.probing.naturalness import get_mos_identity
from tailtune.probing.sentence_scores import load_ordinary_sentences
from tailtune.settings import Recipe, TargetLetters
from tailtune.storage.hashing import compute_hash, derive_seed
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.dry_run import DryRunReport
from tailtune.tasks.evaluation_context import EvaluationContext
from tailtune.tasks.run_loggers import RunLoggers
from tailtune.tasks.runner import Summary, is_global_rank_zero, merge_ruler_results
from tailtune.tasks.training_run import Callbacks, TrainingRun
from tailtune.tasks.voice_evaluation import VoiceEvaluator
from tailtune.text.letters import extract_words
from tailtune.training.data import Example
from tailtune.training.interventions import get_initial_rows
from tailtune.training.phrases import Phrases
from tailtune.training.watch import WordErrorValidationConfig
from tailtune.voices.run_changes import save_changes
from tailtune.voices.trainable import TrainableVoice

_HELD_OUT_DIVISOR = 5  # the gate takes at most one recording in this many


class VoiceFinetuningExperiment:
    """Trains a copy of the `released` voice, and keeps it if it passes the gate."""

    def __init__(
        self,
        evaluation: EvaluationContext,
        corpus: Corpus | Phrases,
        intervention: TargetLetters,
        letters: Sequence[str],
        user_lines: Sequence[str],
        recipe: Recipe,
        watch: WordErrorValidationConfig | None,
        callbacks: Callbacks,
    ) -> None:
        assert isinstance(evaluation.voice, TrainableVoice)
        job = evaluation.job
        selector = evaluation.word_selector
        self.evaluation = evaluation
        self.intervention = intervention
        self.letters = list(letters)
        self.released = evaluation.voice
        sounds = [sound for letter in letters for sound in selector.require_common_sounds(letter)]
        self.symbols = list(dict.fromkeys("".join(sounds)))
        self.trained = copy.deepcopy(self.released)
        self.trained.set_rows(get_initial_rows(self.released, self.symbols, recipe.row_init, job.seed))
        front_end = self.trained.front_end

        self.phrase_settings = asdict(corpus) if isinstance(corpus, Phrases) else {}
        if isinstance(corpus, Phrases):
            example_count = recipe.updates * recipe.batch_size * job.trainer.batches_per_update
            corpus = corpus.generate(selector, letters, user_lines, example_count)
        validated = validate_corpus(corpus, evaluation.scorer.cache, job.language, front_end.dropped)
        utterances, held_out = _hold_out_recordings(validated.corpus, intervention.sentences)
        training_words = {word for utterance in utterances for word in extract_words(utterance.text, job.language)}
        self.trials = build_finetuning_trials(selector, letters, training_words, evaluation.probe, job.seed)
        if {trial.item.split for trial in self.trials} != {"selection", "reserve"}:
            raise UserError(f"{corpus.name} contains every selection or reserve word. Extend probe.word_list.")

        examples = [Example(utterance, front_end.encode(utterance.text)) for utterance in utterances]
        curve_trials = [
            trial
            for trial in self.trials
            if trial.item.split == "selection" and (not letters or trial.item.span.letter in letters)
        ]
        row_labels = {symbol: symbol for symbol in self.symbols}
        self.training = TrainingRun(
            evaluation, self.trained, validated, examples, recipe, curve_trials, row_labels, {}, watch, callbacks
        )
        self.evaluator = self._create_evaluator(held_out, user_lines)

    def _create_evaluator(self, held_out: Sequence[Utterance], user_lines: Sequence[str]) -> VoiceEvaluator:
        evaluation = self.evaluation
        context = self.training.context
        count = self.intervention.sentences
        if held_out and not self.training.components.needs_targets:
            raise UserError(
                f"recipe={context.recipe.name} trains on text alone, and would ignore the recordings. "
                "Remove corpus=, and give your text as intervention.text."
            )
        sentences = [utterance.text for utterance in held_out]
        if not held_out:
            sentences = load_ordinary_sentences(evaluation.job.language, evaluation.word_selector.words, count)
        texts_by_group = {ORDINARY_SENTENCES: sentences}
        if user_lines:
            texts_by_group[USER_TEXT] = list(user_lines[:: -(-len(user_lines) // count)])
        # Rows alone cannot change the speaker, so they must improve the voice like a run without recordings.
        recordings = held_out if context.weights else []
        seed = evaluation.job.seed
        return VoiceEvaluator(evaluation.scorer, self.trials, self.letters, texts_by_group, recordings, seed)

    def build_setup(self) -> Summary:
        """Return everything that the result depends on."""
        setup = self.training.build_setup()
        texts = sorted(trial.item.text for trial in self.trials)
        inputs = [texts, self.evaluator.texts_by_group, get_mos_identity()]
        setup["inputs"]["evaluation_identity"] = compute_hash(inputs)[:16]
        setup["corpus"] |= self.phrase_settings
        setup["intervention"] = {**self.intervention.model_dump(exclude={"audit", "text"}), "letters": self.letters}
        return setup

    def build_dry_run_report(self) -> DryRunReport:
        """Describe the training, and the power of each letter's reserve words."""
        texts = [example.utterance.text.lower() for example in self.training.context.examples]
        probed_letters = {trial.item.span.letter for trial in self.trials}
        counts = {letter: sum(letter in text for text in texts) for letter in probed_letters}
        return DryRunReport(self.training.describe_training(), self.trials, self.evaluation.get_floors, counts)

    def execute(self, directory: RunDirectory, run_loggers: RunLoggers) -> Summary:
        """Train, decide the gate on selection words and sentences, and only then score reserve words."""
        outcome = self.training.train(directory, run_loggers)
        if not is_global_rank_zero(self.evaluation.job):
            return {}
        save_changes(directory.trained_weights_path, self.trained, self.symbols, outcome.weights)
        voices = {RELEASED: self.released, TRAINED: self.trained}
        selection_tokens = self.evaluator.score_words(voices, "selection")
        sentences = self.evaluator.score_sentences(voices, directory.audio_directory)
        gate = self._decide_gate(selection_tokens, sentences)
        if gate["kept"] == TRAINED:
            save_changes(directory.final_weights_path, self.trained, self.symbols, outcome.weights)
        else:
            save_changes(directory.final_weights_path, self.released, [], {})

        reserve_tokens = self.evaluator.score_words(voices, "reserve")
        self.evaluator.save_reserve_clips(voices, directory.audio_directory)
        kept_tokens = reserve_tokens[reserve_tokens["state"] == gate["kept"]].assign(state="kept")
        final_tokens = pd.concat([selection_tokens, reserve_tokens, kept_tokens])
        final_tokens["update"] = np.where(final_tokens["state"] == RELEASED, 0, outcome.summary["updates"])
        curve_tokens = outcome.tokens.assign(state="training", target=outcome.tokens["letter"].isin(self.letters))
        tokens = pd.concat([curve_tokens, final_tokens], ignore_index=True)
        directory.write_sentence_scores(sentences)
        directory.write_tokens(tokens)
        results = {
            ruler: summarize_finetuning(tokens[tokens["ruler"] == ruler], floors)
            for ruler, floors in self.evaluation.get_floors().items()
        }
        return {**merge_ruler_results(results), "gate": gate, **outcome.summary}

    def _decide_gate(self, tokens: pd.DataFrame, sentences: pd.DataFrame) -> dict[str, Any]:
        """Return the summary's `gate`. The first ruler decides, which shares no encoder with the critic."""
        decision = decide_gate(tokens[tokens["ruler"] == self.evaluation.scorer.rulers[0].name], sentences)
        return {
            "kept": TRAINED if decision.is_accepted or not self.intervention.gate else RELEASED,
            "accepted": decision.is_accepted,
            "improved": decision.is_improved,
            "new_speaker": not decision.needs_improvement,
            "checks": {check.measure: check.build_record() for check in decision.checks},
        }


def _hold_out_recordings(corpus: Corpus, count: int) -> tuple[Sequence[Utterance], Sequence[Utterance]]:
    """Split `corpus` into training utterances and up to `count` recordings for the gate, which share no text."""
    if corpus.utterances[0].audio is None:
        return corpus.utterances, []
    utterances_by_text = {utterance.text: utterance for utterance in corpus.utterances}
    count = min(count, len(utterances_by_text) // _HELD_OUT_DIVISOR)
    if not count:
        raise UserError(
            f"{corpus.name} has {len(utterances_by_text)} different texts, and experiment=finetune needs "
            f"{_HELD_OUT_DIVISOR}, of which the gate takes one."
        )
    texts = sorted(utterances_by_text, key=lambda text: derive_seed("held out", text))[:count]
    training = [utterance for utterance in corpus.utterances if utterance.text not in texts]
    return training, [utterances_by_text[text] for text in texts]
