"""A corpus of short generated phrases without recordings, with emphasis on chosen letters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice

import numpy as np

from tailtune.corpora.base import Corpus, Utterance
from tailtune.errors import UserError
from tailtune.probing.items import ProbeItem, ProbeWordSelector
from tailtune.probing.words import assign_split, load_function_words
from tailtune.text.g2p import phonemize_text
from tailtune.text.letters import POSITIONS, extract_words
from tailtune.text.phones import is_vowel
from tailtune.training.pseudowords import iterate_pseudowords

_WORDS_PER_CELL = 100  # for each target letter and position
_FUNCTION_WORD_SHARE = 0.3  # of the words that carry no target letter
_SECOND_TARGET_SHARE = 0.5  # of the phrases with a target letter, which have two such words
_MAX_WORDS = 20
_MAX_NEIGHBOR_CANDIDATES = 50


@dataclass(frozen=True)
class Phrases:
    """`count` phrases of `words` words, by default one for each example that the recipe will draw.

    The share `target_share` has a word with a target letter, and `text_share` is taken from the user's lines, if
    there are any. Of the words with a target letter, `pseudoword_share` are non-words, and `vowel_share` get
    neighbors that adjoin them with a vowel. No generated word can be a selection or reserve word. The text depends on
    `seed`, not on the run's.
    """

    count: int | None = None
    words: int = 3
    target_share: float = 0.75
    text_share: float = 0.25
    pseudoword_share: float = 0.7
    vowel_share: float = 0.5
    seed: int = 0

    def __post_init__(self) -> None:
        if self.count is not None and self.count < 1:
            raise UserError(f"corpus.count={self.count} must be at least 1.")
        if not 1 <= self.words <= _MAX_WORDS:
            raise UserError(f"corpus.words={self.words} must be from 1 to {_MAX_WORDS}.")
        for name in ("target_share", "text_share", "pseudoword_share", "vowel_share"):
            if not 0 <= getattr(self, name) <= 1:
                raise UserError(f"corpus.{name}={getattr(self, name)} must be from 0 to 1.")

    def generate(
        self, selector: ProbeWordSelector, letters: Sequence[str], user_lines: Sequence[str], default_count: int
    ) -> Corpus:
        """Return the phrases. Target words take turns over `letters` and their positions in a word."""
        rng = np.random.default_rng(self.seed)
        count = self.count or default_count
        line_count = round(self.text_share * count) if user_lines else 0
        if line_count < len(user_lines):
            raise UserError(
                f"intervention.text needs {len(user_lines)} of the {count} training phrases, and "
                f"corpus.text_share={self.text_share} gives it {line_count}. Raise that, or recipe.updates."
            )
        texts = [user_lines[index % len(user_lines)] for index in range(line_count)]
        cells = [
            self._iterate_target_words(selector, items, rng)
            for letter in letters
            for position in POSITIONS
            if (items := selector.select_for_cell(letter, position, "screening", _WORDS_PER_CELL))
        ]
        target_count = round(self.target_share * (count - line_count)) if cells else 0
        cell_cycle = cycle(cells)
        filler_words = _sample_filler_words(selector, rng)
        for index in range(count - line_count):
            words = [next(filler_words) for _ in range(self.words)]
            if index < target_count:
                target_index = int(rng.integers(self.words))
                words[target_index] = next(next(cell_cycle))
                if rng.random() < self.vowel_share:
                    _set_vowel_neighbors(words, target_index, filler_words, selector.language)
                if self.words > 1 and rng.random() < _SECOND_TARGET_SHARE:
                    words[target_index - 1] = next(cells[rng.integers(len(cells))])
            texts.append(" ".join(words) + ".")
        return Corpus("phrases", tuple(Utterance(f"phrase-{index:05d}", text) for index, text in enumerate(texts)))

    def _iterate_target_words(
        self, selector: ProbeWordSelector, items: Sequence[ProbeItem], rng: np.random.Generator
    ) -> Iterator[str]:
        """Yield words with the letter and position of `items`: their own, and pseudowords while there are any."""
        spans = [item.span for item in items]
        pseudowords = cycle(iterate_pseudowords(selector, spans, rng))
        while True:
            real_word = spans[rng.integers(len(spans))].word
            yield next(pseudowords, real_word) if rng.random() < self.pseudoword_share else real_word


def _set_vowel_neighbors(words: list[str], index: int, filler_words: Iterator[str], language: str) -> None:
    """Replace the neighbors of `words[index]` by words whose adjoining phone is a vowel, if any is found.

    Consonants weaken between vowels, and few random neighbors provide that context.
    """
    for neighbor_index, edge in ((index - 1, slice(-1, None)), (index + 1, slice(1))):
        if 0 <= neighbor_index < len(words):
            candidates = islice(filler_words, _MAX_NEIGHBOR_CANDIDATES)
            matches = (word for word in candidates if any(map(is_vowel, phonemize_text(word, language).phones[edge])))
            words[neighbor_index] = next(matches, words[neighbor_index])


def _sample_filler_words(selector: ProbeWordSelector, rng: np.random.Generator) -> Iterator[str]:
    """Yield screening words, the frequent ones more often, and function words, which are never probed.

    Words of the carrier phrases are excluded, so that training cannot specialize in the probes' context.
    """
    carrier_text = " ".join(selector.carrier_phrases.insert_word(frame, "")[0] for frame in ("opening", "inside"))
    carrier_words = set(extract_words(carrier_text, selector.language))
    excluded = carrier_words | set(selector.words)
    function_words = [word for word in load_function_words(selector.language) if word not in excluded]
    content_words = [word for word in selector.words if assign_split(word) == "screening" and word not in carrier_words]
    if not content_words:
        raise UserError(f"None of the {len(selector.words)} words of probe.word_list is a screening word. Add words.")
    while True:
        words = function_words if function_words and rng.random() < _FUNCTION_WORD_SHARE else content_words
        yield words[int(len(words) * rng.random() ** 2)]  # both lists are in order of frequency
