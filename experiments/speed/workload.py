"""The models and data that all benchmarks share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from stock import StockBaseline, StockBatch

from tailtune.compute import Compute
from tailtune.probing.items import ProbeItem
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Probe, SecondSpelling
from tailtune.storage.hashing import derive_seed
from tailtune.tasks.evaluation_context import create_word_selector
from tailtune.training.data import Example, sample_batch_indices
from tailtune.training.self_spoken import SelfSpoken
from tailtune.voices.base import Line
from tailtune.voices.load import load_voice

BATCH_SIZE = 8
SEED = 0


class Workload:
    """The default voice and phone recognizer, two stock baselines on their weights, and 144 probe items."""

    def __init__(self, temporary_directory: Path, compute: Compute) -> None:
        self.temporary_directory = temporary_directory
        self.compute = compute
        self.voice = load_voice()
        self.ruler = HeadRuler()
        self.baselines = self.create_baselines()
        self.word_selector = create_word_selector(Job(run_dir=temporary_directory), self.voice.front_end, Probe())
        self.sounds = {
            letter: self.word_selector.require_common_sounds(letter)[0] for letter in SecondSpelling().letters
        }
        self.probe_items = [
            item
            for letter, sound in self.sounds.items()
            for item in self.word_selector.select_for_letter(letter, sound, {"selection": 6})
        ]

    def create_baselines(self) -> dict[str, StockBaseline]:
        """Return new default and tuned baselines, under their keys in the results."""
        return {
            "stock": StockBaseline(self.voice, self.ruler, self.compute, is_tuned=False),
            "stock_tuned": StockBaseline(self.voice, self.ruler, self.compute, is_tuned=True),
        }

    def generate_examples(self, word_count: int, sentence_count: int) -> list[Example]:
        """Return `sentence_count` training examples, each of `word_count` random words."""
        corpus = SelfSpoken(sentence_count, word_count).generate(self.word_selector, self.sounds)
        return [Example(utterance, self.voice.front_end.encode(utterance.text)) for utterance in corpus.utterances]

    def synthesize_clips(self, examples: Sequence[Example]) -> list[np.ndarray]:
        """Return each example's waveform, at the voice's sample rate."""
        lines = [Line(example.utterance.text, derive_seed("latent", example.utterance.id)) for example in examples]
        return self.voice.synthesize_batch(lines, self.compute).to_clips()

    def build_stock_batches(self, examples: Sequence[Example], clips: Sequence[np.ndarray]) -> list[StockBatch]:
        """Return one epoch in coqui's format, with the same batches as tailtune's."""
        batches = []
        for batch_index in range(len(examples) // BATCH_SIZE):
            indices = sample_batch_indices(SEED, batch_index, len(examples), BATCH_SIZE)
            sequences = [examples[index].ids for index in indices]
            batch_clips = [clips[index] for index in indices]
            batches.append(self.baselines["stock"].build_batch(sequences, batch_clips))
        return batches

    def run_stock_probe(self, baseline: StockBaseline, items: Sequence[ProbeItem]) -> None:
        """Encode the text of `items`, and synthesize and recognize it with `baseline`."""
        baseline.run_probe([self.voice.front_end.encode(item.text) for item in items])
