"""Pronounceable non-words with a target letter.

A rare letter has few screening words in some positions, such as 11 with a final b in English. A text encoder
memorizes so few, and a recognizer can guess their phones from the rest of the word.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from tailtune.probing.items import ProbeWordSelector
from tailtune.probing.words import assign_split
from tailtune.text.g2p import phonemize_text
from tailtune.text.letters import is_consonant, iterate_consonants
from tailtune.text.spans import Span, find_word_spans

_MAX_WORD_LENGTH = 8


def iterate_pseudowords(
    selector: ProbeWordSelector, real_spans: Sequence[Span], rng: np.random.Generator
) -> Iterator[str]:
    """Yield screening words in which one consonant is replaced by the letter of `real_spans`, in their position.

    The letter has the phones of one of `real_spans`, and is adjacent only to vowels or to consonants that they attest.
    No result is a selection or reserve word, or is pronounced like one.
    """
    letter = real_spans[0].letter
    position = real_spans[0].position
    real_phones = {span.phones for span in real_spans}
    real_text = " ".join(span.word for span in real_spans)
    held_out_pronunciations = {
        phonemize_text(word, selector.language).phones
        for word in selector.find_words_with_letter(letter)
        if assign_split(word) != "screening"
    }
    source_words = [word for word in selector.words if assign_split(word) == "screening" and letter not in word]
    for index in rng.permutation(len(source_words)):
        source_word = source_words[index]
        consonants = [consonant for consonant in iterate_consonants(source_word) if consonant[2] == position]
        if not consonants or len(source_word) > _MAX_WORD_LENGTH:
            continue
        offset, replaced_letter, _ = consonants[rng.integers(len(consonants))]
        prefix = source_word[:offset]
        suffix = source_word[offset + len(replaced_letter) :]
        word = prefix + letter + suffix
        pairs = (prefix[-1:] + letter, letter + suffix[:1])
        if any(all(map(is_consonant, pair)) and pair not in real_text for pair in pairs):
            continue
        if phonemize_text(word, selector.language).phones in held_out_pronunciations:
            continue
        spans = find_word_spans(word, selector.language)
        if any(span.offset == offset and span.phones in real_phones for span in spans):
            yield word
