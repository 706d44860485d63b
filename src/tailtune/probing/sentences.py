"""Sample the word verifier's sentences from a corpus of human recordings."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from tailtune.analysis.words import BANDS
from tailtune.corpora.base import Corpus, Utterance
from tailtune.corpora.validation import ValidatedCorpus, validate_corpus
from tailtune.errors import UserError
from tailtune.probing.normalization import create_normalizer, get_zipf_value
from tailtune.settings import Words
from tailtune.storage.cache import Cache
from tailtune.storage.hashing import derive_seed
from tailtune.text.g2p import PHONEME_BLOCK
from tailtune.text.letters import extract_words
from tailtune.text.scoring_units import has_unspaced_script, remove_markup, split_unspaced_scripts
from tailtune.voices.base import Line

logger = logging.getLogger(__name__)

_MAX_RARE_OCCURRENCES = 2  # of a corpus-rare word in the corpus text
_CHARACTERS_PER_WORD = 2  # for `words.max_words`, in scripts without word spacing


@dataclass(frozen=True)
class Sentence:
    """A recording with its normalized words. `rare_share` is the proportion of its words that are corpus-rare."""

    utterance: Utterance
    words: tuple[str, ...]
    rare_share: float

    def build_line(self, seed: int, take: int) -> Line:
        """Return the synthesis input for one take. Its noise depends only on `seed`, the text and `take`."""
        return Line(self.utterance.text, derive_seed("sentence", seed, self.utterance.text, take))


def choose_sentences(
    corpus: object, settings: Words, language: str, seed: int, cache: Cache, excluded_texts: Collection[str] = ()
) -> tuple[list[Sentence], ValidatedCorpus]:
    """Sample sentences independently of any voice, and return them with their validated recordings.

    A sentence with the same words as one of `excluded_texts` is never sampled.
    """
    if not isinstance(corpus, Corpus):
        raise UserError("The word verifier needs human recordings. Choose a corpus other than self_spoken.")
    corpus = corpus.apply_casing(language)
    normalize_text = create_normalizer(language, settings.spellings)
    utterance_units = [_split_written_units(utterance.text, language) for utterance in corpus.utterances]
    indices = _sample_indices(utterance_units, settings, language, seed, excluded_texts)
    if not indices and not corpus.problems:
        raise UserError(
            f"{corpus.name} has no unused sentence of at most {settings.max_words} words (words.max_words)."
        )
    sample = replace(corpus, utterances=tuple(corpus.utterances[index] for index in indices))
    validated = validate_corpus(sample, cache, language)

    unit_counts = Counter(unit for units in utterance_units for unit in units)
    sentences = []
    for utterance in validated.corpus.utterances:
        if words := normalize_text(utterance.text):
            units = _split_written_units(utterance.text, language)
            rare_share = np.mean([unit_counts[unit] <= _MAX_RARE_OCCURRENCES for unit in units]).item()
            sentences.append(Sentence(utterance, tuple(words), rare_share))
    if not sentences:
        raise UserError(f"No sentence of {corpus.name} has any words after text normalization. Check its transcripts.")
    if len(sentences) < settings.sentences:
        logger.warning(f"{corpus.name} has only {len(sentences)} usable sentences, of {settings.sentences} requested.")
    _report_scoring_units(sentences)
    return sentences, validated


def _sample_indices(
    utterance_units: Sequence[Sequence[str]], settings: Words, language: str, seed: int, excluded_texts: Collection[str]
) -> list[int]:
    """Return sorted utterance indices. The proportion `settings.enrich` is drawn from those with a very rare word."""
    excluded_units = {tuple(_split_written_units(text, language)) for text in excluded_texts}

    def is_eligible(index: int) -> bool:
        units = utterance_units[index]
        return 0 < _estimate_word_count(units) <= settings.max_words and tuple(units) not in excluded_units

    def has_very_rare_word(index: int) -> bool:
        words = (word for word in utterance_units[index] if "'" not in word)
        return any(get_zipf_value(word, language) < BANDS["very_rare"] for word in words)

    rng = np.random.default_rng(derive_seed("sentences", seed))
    eligible_indices = list(filter(is_eligible, rng.permutation(len(utterance_units)).tolist()))
    enriched_count = round(settings.enrich * settings.sentences)
    enriched_indices = islice(filter(has_very_rare_word, eligible_indices), enriched_count)
    unique_indices = list(dict.fromkeys([*enriched_indices, *eligible_indices]))
    return sorted(unique_indices[: settings.sentences])


def _split_written_units(text: str, language: str) -> list[str]:
    """Split `text` into lowercase units, without normalizing spellings or numbers."""
    return split_unspaced_scripts(extract_words(remove_markup(text), language))


def _estimate_word_count(units: Sequence[str]) -> float:
    return sum(1 / _CHARACTERS_PER_WORD if has_unspaced_script(unit) else 1 for unit in units)


def _report_scoring_units(sentences: Sequence[Sentence]) -> None:
    utterances = [sentence.utterance for sentence in sentences]
    if with_blocks := [utterance for utterance in utterances if PHONEME_BLOCK.search(utterance.text)]:
        logger.info(
            f"{len(with_blocks)} of {len(sentences)} sentences have a [[…]] phoneme block, such as "
            f"{with_blocks[0].origin or with_blocks[0].id}. A block has no spelling, so it is not scored."
        )
    if unspaced_count := sum(has_unspaced_script(utterance.text) for utterance in utterances):
        logger.info(
            f"{unspaced_count} of {len(sentences)} sentences are in a script without word spacing. Each character is "
            "scored as one word, so their error rates are character error rates, without Zipf bands."
        )
