"""The steps of E4 once its letters are known: train their rows, gate them, and score each state of the voice."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from torch import Tensor

from tailtune.analysis.repairs import STATES, get_kept_rows, summarize_repair
from tailtune.corpora.base import Corpus, Utterance
from tailtune.corpora.validation import validate_corpus
from tailtune.probing.repair_trials import RepairTrials
from tailtune.probing.trials import save_clips, score_trials
from tailtune.settings import Recipe, RowRepair
from tailtune.storage.hashing import compute_hash
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.dry_run import DryRunReport
from tailtune.tasks.evaluation_context import EvaluationContext
from tailtune.tasks.run_loggers import RunLoggers
from tailtune.tasks.runner import Summary, is_global_rank_zero, merge_ruler_results
from tailtune.tasks.training_run import Callbacks, TrainingRun
from tailtune.text.letters import extract_words
from tailtune.training.candidate_embeddings import build_candidate_rows
from tailtune.training.data import Example
from tailtune.training.gating import GateResult, run_gate
from tailtune.training.interventions import choose_utterances, get_initial_rows, initialize_embedding
from tailtune.training.watch import WordErrorValidationConfig
from tailtune.voices.base import Line
from tailtune.voices.run_changes import save_changes
from tailtune.voices.trainable import TrainableVoice

_SYMBOL_CLIP_COUNT = 5


class RowRepairExperiment:
    """One E4 run for known `letters`. The constructor selects its utterances and trials, and writes only the cache.

    `pretrained_voice` is the voice as loaded (the state `released`), `start_voice` has the rows that `lost_rows`
    overwrote, and `trained_voice` is trained in place.
    """

    def __init__(
        self,
        evaluation: EvaluationContext,
        corpus: Corpus,
        intervention: RowRepair,
        letters: Sequence[str],
        recipe: Recipe,
        watch: WordErrorValidationConfig | None,
        callbacks: Callbacks,
    ) -> None:
        assert isinstance(evaluation.voice, TrainableVoice)
        job = evaluation.job
        self.evaluation = evaluation
        self.intervention = intervention
        self.overwrites_rows = intervention.name == "lost_rows"
        sound_limit = 1 if self.overwrites_rows else None
        self.sounds = {
            letter: evaluation.word_selector.require_common_sounds(letter)[:sound_limit] for letter in letters
        }
        self.gated_symbols = list(dict.fromkeys("".join(sound for sounds in self.sounds.values() for sound in sounds)))
        self.symbols = [*self.gated_symbols, *intervention.symbols]
        overwritten_symbols = self.gated_symbols if self.overwrites_rows else []
        self.pretrained_voice = evaluation.voice
        self.start_voice = self.pretrained_voice.copy_with_rows(
            {
                symbol: initialize_embedding(self.pretrained_voice, "random", job.seed, symbol)
                for symbol in overwritten_symbols
            }
        )
        self.trained_voice = self.start_voice.copy_with_rows(
            get_initial_rows(self.start_voice, self.symbols, recipe.row_init, evaluation.job.seed)
        )

        front_end = self.trained_voice.front_end
        validated_corpus = validate_corpus(corpus, evaluation.scorer.cache, job.language, front_end.dropped)
        utterances = validated_corpus.corpus.utterances
        token_ids = {utterance.id: front_end.encode(utterance.text) for utterance in utterances}
        utterance_ids = {
            symbol: {utterance_id for utterance_id, ids in token_ids.items() if front_end.vocabulary[symbol] in ids}
            for symbol in self.symbols
        }
        training_utterances, self.utterance_counts = choose_utterances(
            utterances, utterance_ids, intervention.utterances, job.seed
        )
        self.symbol_lines = {
            symbol: [Line(utterance.text) for utterance in training_utterances if utterance.id in utterance_ids[symbol]]
            for symbol in intervention.symbols
        }
        self.trials = self._create_trials(training_utterances, overwritten_symbols)
        examples = [Example(utterance, token_ids[utterance.id]) for utterance in training_utterances]
        curve_trials = self.trials.select("selection", targets=True)
        row_labels = {symbol: symbol for symbol in self.symbols}
        self.training = TrainingRun(
            evaluation,
            self.trained_voice,
            validated_corpus,
            examples,
            recipe,
            curve_trials,
            row_labels,
            {},
            watch,
            callbacks,
        )

    def _create_trials(self, training_utterances: Sequence[Utterance], overwritten_symbols: list[str]) -> RepairTrials:
        """Select trials whose words are not in `training_utterances`. A run without rulers has none."""
        evaluation = self.evaluation
        if not evaluation.scorer.rulers:
            return RepairTrials([], [])
        job = evaluation.job
        training_words = {
            word for utterance in training_utterances for word in extract_words(utterance.text, job.language)
        }
        return RepairTrials.create(
            evaluation.word_selector,
            self.sounds,
            training_words,
            overwritten_symbols,
            self.start_voice.front_end,
            evaluation.probe,
            job.seed,
        )

    def build_setup(self) -> Summary:
        """Return the training run's setup, with the intervention and a hash of all trial texts."""
        setup = self.training.build_setup()
        texts = [trial.item.text for trial in (*self.trials.targets, *self.trials.untouched)]
        setup["inputs"]["evaluation_identity"] = compute_hash(sorted(texts))[:16]
        setup["intervention"] = {**self.intervention.model_dump(exclude={"audit"}), "letters": list(self.sounds)}
        return setup

    def build_dry_run_report(self) -> DryRunReport:
        """Return the preview. A letter's utterance count is that of its rarest symbol."""
        letter_counts = {
            letter: min(self.utterance_counts[symbol] for symbol in "".join(sounds))
            for letter, sounds in self.sounds.items()
        }
        return DryRunReport(
            self.training.describe_training(), self.trials.targets, self.evaluation.get_floors, letter_counts
        )

    def execute(self, directory: RunDirectory, run_loggers: RunLoggers) -> Summary:
        """Train and gate the rows, save those that are kept, score the voice, and return the summary's results."""
        outcome = self.training.train(directory, run_loggers)
        if not is_global_rank_zero(self.evaluation.job):
            return {}
        trained_rows = dict(zip(self.symbols, self.trained_voice.get_rows(self.symbols), strict=True))
        gate = self._gate_rows(trained_rows)
        # New symbols bypass the gate: no previously readable text contains them, so they cannot cause a regression.
        changed_rows = {**gate.rows, **{symbol: trained_rows[symbol] for symbol in self.intervention.symbols}}
        kept_voice = self.start_voice.copy_with_rows(changed_rows)
        saved_symbols = self.symbols if self.overwrites_rows else list(changed_rows)
        save_changes(directory.final_weights_path, kept_voice, saved_symbols, {})
        for symbol, lines in self.symbol_lines.items():
            clips = self.evaluation.scorer.synthesize_clips(kept_voice, lines[:_SYMBOL_CLIP_COUNT])
            clips.save(directory.audio_directory, f"U+{ord(symbol):04X}-")
        summary = {
            "gate": gate.record,
            "kept_rows": get_kept_rows(gate.record, self.sounds),
            "sounds": self.sounds,
            "utterances": self.utterance_counts,
            **outcome.summary,
        }
        if not self.evaluation.scorer.rulers:
            return summary
        last_update = outcome.summary["updates"]
        tables = [
            outcome.tokens.assign(state="training"),
            *(table.assign(update=last_update) for table in gate.tokens),
            *self._score_reserve_words(kept_voice, last_update, directory.audio_directory),
        ]
        tokens = pd.concat([table for table in tables if len(table)], ignore_index=True)
        tokens["target"] = tokens["letter"].isin(self.sounds)
        directory.write_tokens(tokens)
        floors = self.evaluation.get_floors()
        results = {name: summarize_repair(tokens[tokens["ruler"] == name], floors[name]) for name in floors}
        return {**merge_ruler_results(results), **summary}

    def _gate_rows(self, trained_rows: dict[str, Tensor]) -> GateResult:
        """Choose among each symbol's trained and edited rows on selection words. Without a gate, keep the trained."""
        if not (self.intervention.gate and self.gated_symbols):
            return GateResult(trained_rows, [], {"rows": {}, "fault": None})
        phones = self.evaluation.word_selector.map_symbols_to_phones()
        candidates = {
            symbol: {
                "trained": trained_rows[symbol],
                **build_candidate_rows(self.start_voice, symbol, phones, self.symbols, self.overwrites_rows),
            }
            for symbol in self.gated_symbols
        }
        targets = self.trials.select("selection", targets=True)
        untouched = self.trials.select("selection", targets=False)
        return run_gate(self.start_voice, candidates, targets, untouched, self.evaluation.scorer)

    def _score_reserve_words(
        self, kept_voice: TrainableVoice, last_update: int, audio_directory: Path
    ) -> Iterator[pd.DataFrame]:
        """Yield the tokens of each state of the voice, and save its clips of the trained letters."""
        scorer = self.evaluation.scorer
        targets = self.trials.select("reserve", targets=True)
        untouched = self.trials.select("reserve", targets=False)
        voices = (self.pretrained_voice, self.start_voice, self.trained_voice, kept_voice)
        for state, voice in zip(STATES, voices, strict=True):
            update = last_update if state in ("trained", "kept") else 0
            yield score_trials(voice, targets + untouched, scorer).assign(state=state, update=update)
            save_clips(voice, [trial for trial in targets if trial.take == 0], scorer, audio_directory)
