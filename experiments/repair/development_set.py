"""The development set on which the recipe variants are compared: one voice, six consonants and selection words."""

import tempfile
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from tailtune import HeadRuler, Job, Probe, Recipe, load_voice, read_librispeech
from tailtune.analysis.cells import estimate_accuracy
from tailtune.analysis.tokens import filter_scorable_tokens
from tailtune.corpora.validation import validate_corpus
from tailtune.probing.trials import build_trials, score_trials
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.evaluation_context import EvaluationContext
from tailtune.tasks.run_loggers import RunLoggers
from tailtune.tasks.training_run import TrainingRun
from tailtune.text.letters import extract_words
from tailtune.training.candidate_embeddings import build_candidate_rows
from tailtune.training.data import Example
from tailtune.training.interventions import choose_utterances, initialize_embedding
from tailtune.voices.vits.voice import VitsVoice

VOICE_NAME = "en_US-ljspeech-medium"
LETTERS = "dfklmp"
SEED = 0


class DevelopmentSet:
    """Trains and scores the rows of `symbols`. `damaged_voice` is `pretrained_voice` with random rows for them.

    `train_e4` would also score reserve words, so this uses its training step, `TrainingRun`, alone.
    """

    def __init__(self, speech_directory: Path, utterance_count: int = 40, word_count: int = 40) -> None:
        voice = load_voice(VOICE_NAME)
        self.pretrained_voice = voice
        job = Job(run_dir=Path(), seed=SEED, logger={"mode": "disabled"})
        self.evaluation = EvaluationContext.create(job, voice, [HeadRuler("wav2vec2")], Probe())
        word_selector = self.evaluation.word_selector
        front_end = voice.front_end
        sounds = {letter: word_selector.require_common_sounds(letter)[0] for letter in LETTERS}
        self.symbols = list(sounds.values())
        row_ids = {symbol: front_end.vocabulary[symbol] for symbol in self.symbols}
        self.damaged_voice = voice.copy_with_rows(
            {symbol: initialize_embedding(voice, "random", SEED, symbol) for symbol in row_ids}
        )

        corpus = read_librispeech(speech_directory / "LibriSpeech/train-clean-5")
        ids = {utterance.id: front_end.encode(utterance.text) for utterance in corpus.utterances}
        candidates = {
            symbol: {utterance_id for utterance_id, token_ids in ids.items() if row_id in token_ids}
            for symbol, row_id in row_ids.items()
        }
        utterances, _ = choose_utterances(corpus.utterances, candidates, utterance_count, SEED)
        cache = self.evaluation.scorer.cache
        training_corpus = replace(corpus, utterances=tuple(utterances))
        self.corpus = validate_corpus(training_corpus, cache, job.language, front_end.dropped)
        self.examples = [Example(utterance, ids[utterance.id]) for utterance in utterances]
        training_words = {word for utterance in utterances for word in extract_words(utterance.text, job.language)}

        def is_eligible(word: str) -> bool:
            return word not in training_words and sum(map(front_end.encode(word).count, row_ids.values())) <= 1

        items = [
            item
            for letter, sound in sounds.items()
            for item in word_selector.select_for_letter(letter, sound, {"selection": word_count}, is_eligible)
        ]
        self.trials = build_trials(items, 1, SEED)

    def compute_edited_rows(self, method: str) -> dict[str, Tensor]:
        """Return each lost row as a `copy` of its nearest phone's row, or a `blend` of the nearest three."""
        phones = self.evaluation.word_selector.map_symbols_to_phones()
        return {
            symbol: build_candidate_rows(self.damaged_voice, symbol, phones, self.symbols, is_overwritten=True)[method]
            for symbol in self.symbols
        }

    def train_rows(self, voice: VitsVoice, recipe: Recipe) -> None:
        """Train the rows of `voice` in place, without probes."""
        training = TrainingRun(
            self.evaluation,
            voice,
            self.corpus,
            self.examples,
            recipe,
            trials=[],
            row_labels={symbol: symbol for symbol in self.symbols},
            arms={},
            watch=None,
            callbacks=None,
        )
        run_loggers = RunLoggers(self.evaluation.job, loggers=None, config={}, task="e4", wandb_id="")
        with tempfile.TemporaryDirectory() as run_directory:
            training.train(RunDirectory(Path(run_directory)), run_loggers)

    def measure_accuracy(self, voice: VitsVoice) -> dict[str, float]:
        """Return the accuracy of `voice`'s rows on the selection words: pooled with a 95% interval, and by letter."""
        rows = dict(zip(self.symbols, voice.get_rows(self.symbols), strict=True))
        probed_voice = self.pretrained_voice.copy_with_rows(rows)
        tokens = filter_scorable_tokens(score_trials(probed_voice, self.trials, self.evaluation.scorer))
        pooled = estimate_accuracy(tokens)
        by_letter = tokens.groupby("letter")["correct"].mean()
        return {"accuracy": pooled.value, "low": pooled.low, "high": pooled.high, **by_letter}
