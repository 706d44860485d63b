"""The self-spoken corpus: generated sentences, whose training targets the pretrained voice synthesizes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from tailtune.corpora.base import Corpus, Utterance
from tailtune.errors import UserError
from tailtune.probing.items import ProbeWordSelector
from tailtune.text.symbols import describe_symbol

_WORDS_PER_LETTER = 60
_FILLER_VOCABULARY_SIZE = 3000  # the most frequent words, which fill the rest of a sentence


@dataclass(frozen=True)
class SelfSpoken:
    """`utterances` sentences of `words` random frequent words. The text depends on `seed`, not on the run's seed."""

    utterances: int = 480
    words: int = 6
    seed: int = 0

    def __post_init__(self) -> None:
        if self.utterances < 1 or not 2 <= self.words <= 40:
            raise UserError(
                "corpus.utterances must be at least 1, and corpus.words between 2 and 40. "
                f"They are {self.utterances} and {self.words}."
            )

    def generate(
        self, word_selector: ProbeWordSelector, sounds: Mapping[str, str], probe_words: Collection[str] = ()
    ) -> Corpus:
        """Generate sentences whose words contain the letters of `sounds`, each read as its sound, in round-robin order.

        At least one word of each sentence is a filler: a frequent word that is not in `probe_words`.
        """
        rng = np.random.default_rng(self.seed)
        letter_pools = [_select_letter_words(word_selector, letter, sound) for letter, sound in sounds.items()]
        filler_pool = [word for word in word_selector.words[:_FILLER_VOCABULARY_SIZE] if word not in probe_words]
        letter_word_count = min(self.words - 1, len(letter_pools))
        pool_cycle = cycle(letter_pools)
        utterances = []
        for index in range(self.utterances):
            pools = list(islice(pool_cycle, letter_word_count))
            pools += [filler_pool] * (self.words - letter_word_count)
            words = [pool[int(rng.integers(len(pool)))] for pool in pools]
            utterances.append(Utterance(f"self-{index:05d}", " ".join(rng.permutation(words)) + "."))
        return Corpus("self-spoken", tuple(utterances))


def _select_letter_words(word_selector: ProbeWordSelector, letter: str, sound: str) -> list[str]:
    """Return screening words in which `letter` is read as `sound`. They are never selection or reserve words."""
    items_by_word = word_selector.select_across_positions(letter, sound, "screening", _WORDS_PER_LETTER)
    words = [items[0].span.word for items in items_by_word]
    if not words:
        raise UserError(
            f"No frequent word has {describe_symbol(letter)} read as {sound!r}, so the self-spoken corpus cannot "
            "contain it. Remove it from intervention.letters, or use a corpus of recordings."
        )
    return words
