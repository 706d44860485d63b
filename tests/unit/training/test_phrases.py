from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailtune.errors import UserError
from tailtune.probing.carrier_phrases import load_carrier_phrases
from tailtune.probing.items import ProbeWordSelector
from tailtune.probing.words import assign_split, load_frequent_words
from tailtune.text.g2p import are_homophones
from tailtune.text.letters import POSITIONS
from tailtune.text.spans import find_word_spans
from tailtune.training.phrases import Phrases
from tailtune.voices.folder import UnknownFrontEnd


@pytest.fixture(scope="module")
def selector():
    return ProbeWordSelector(
        load_frequent_words("en-us")[:500], "en-us", load_carrier_phrases("en-us"), UnknownFrontEnd()
    )


def list_texts(corpus):
    return [utterance.text for utterance in corpus.utterances]


@settings(max_examples=10)
@given(seed=st.integers(0, 1000), word_count=st.integers(1, 5))
def test_phrases_have_no_held_out_or_carrier_word(selector, seed, word_count):
    texts = list_texts(Phrases(words=word_count, seed=seed).generate(selector, ["b"], [], 50))
    words = [word for text in texts for word in text.removesuffix(".").split()]
    assert len(words) == 50 * word_count
    assert {assign_split(word) for word in words if word in selector.words} == {"screening"}
    assert {"say", "again"}.isdisjoint(words)


def test_target_share_sets_the_phrases_with_a_target_letter(selector):
    def count_target_phrases(share):
        return sum("b" in text for text in list_texts(Phrases(target_share=share).generate(selector, ["b"], [], 100)))

    assert count_target_phrases(1.0) == 100
    assert count_target_phrases(0.0) < 40


def test_pseudowords_have_the_letter_in_each_position_and_sound_like_no_held_out_word(selector):
    phrases = Phrases(words=1, target_share=1, pseudoword_share=1).generate(selector, ["l"], [], 90)
    words = {text.removesuffix(".") for text in list_texts(phrases)}
    assert len(words.difference(selector.words)) > 60
    assert {span.position for word in words for span in find_word_spans(word, "en-us") if span.phones == ("l",)} == {
        *POSITIONS
    }
    held_out_words = [word for word in selector.words if assign_split(word) != "screening"]
    assert not any(are_homophones(word, other, "en-us") for word in words for other in held_out_words)


def test_vowel_share_puts_vowels_beside_target_words(selector):
    def count_vowel_onsets(share):
        texts = list_texts(Phrases(words=4, target_share=1, vowel_share=share).generate(selector, ["b"], [], 100))
        pairs = [pair for text in texts for pair in pairwise(text.split()) if "b" in pair[0]]
        return sum(next_word[0] in "aeiou" for _, next_word in pairs)

    assert count_vowel_onsets(1.0) > 1.5 * count_vowel_onsets(0.0)


def test_user_lines_take_their_share_in_turn(selector):
    counts = Counter(list_texts(Phrases(text_share=0.2).generate(selector, [], ["Ngozi.", "Xiomara."], 50)))
    assert (counts["Ngozi."], counts["Xiomara."]) == (5, 5)


def test_more_user_lines_than_their_share_are_refused(selector):
    with pytest.raises(UserError, match="needs 3 of the 8 training phrases"):
        Phrases().generate(selector, [], ["a.", "b.", "c."], 8)
