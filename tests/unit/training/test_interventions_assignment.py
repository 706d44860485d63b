"""Assigning letters to arms, and utterances to letters."""

from itertools import product
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from tailtune.corpora.base import Utterance
from tailtune.settings import SecondSpelling
from tailtune.training.interventions import assign_arms, choose_utterances


def test_four_rotations_give_each_letter_each_count():
    intervention = SecondSpelling()
    sounds = dict.fromkeys(intervention.letters, "")
    front_end = SimpleNamespace(vocabulary={})
    arms = [arm for rotation in range(4) for arm in assign_arms(intervention, rotation, sounds, front_end)]
    assert {(arm.letter, arm.count) for arm in arms} == set(product(intervention.letters, intervention.counts))


@given(st.lists(st.sets(st.integers(0, 29), min_size=5), min_size=1, max_size=4), st.integers(1, 5))
def test_choose_utterances_gives_each_letter_its_count(index_sets, count):
    ids_by_letter = {letter: set(map(str, indices)) for letter, indices in zip("abcd", index_sets, strict=False)}
    utterances = [Utterance(str(index), "text") for index in range(30)]
    selected, counts = choose_utterances(utterances, ids_by_letter, count, 0)
    selected_ids = {utterance.id for utterance in selected}
    assert counts == {letter: len(ids & selected_ids) for letter, ids in ids_by_letter.items()}
    assert min(counts.values()) >= count
    assert len(selected) <= count * len(ids_by_letter)
