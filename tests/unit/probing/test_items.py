from itertools import product

import pytest

from tailtune.analysis.tokens import FRAMES, SPLITS
from tailtune.errors import UserError
from tailtune.probing.carrier_phrases import load_carrier_phrases
from tailtune.probing.items import ProbeWordSelector
from tailtune.probing.words import assign_split, load_frequent_words
from tailtune.text.letters import POSITIONS
from tailtune.voices.folder import UnknownFrontEnd


def create_selector(words):
    return ProbeWordSelector(words, "en-us", load_carrier_phrases("en-us"), UnknownFrontEnd())


@pytest.fixture(scope="module")
def items():
    selector = create_selector(load_frequent_words("en-us")[:2000])
    return selector.select_for_letter("t", "t", dict.fromkeys(SPLITS, 9))


def test_select_for_letter_returns_disjoint_splits(items):
    assert len({item.span.word for item in items}) == 27
    assert all(item.split == assign_split(item.span.word) for item in items)


def test_select_for_letter_covers_every_position_and_carrier_phrase(items):
    assert {(item.span.position, item.span.frame) for item in items} == set(product(POSITIONS, FRAMES))


def test_select_for_letter_rejects_too_few_words():
    with pytest.raises(UserError, match="_words is 2, but only 1"):
        create_selector(["club"]).select_for_letter("b", None, {assign_split("club"): 2})


def test_select_for_letter_accepts_min_count_words():
    items = create_selector(["club"]).select_for_letter("b", None, {assign_split("club"): 2}, min_count=1)
    assert [item.text for item in items] == ["club again.", "Say club again."]


def test_selector_excludes_final_letter_whose_span_is_inside_word():
    selector = create_selector(["senior", "view", "duly", "table", "club"])
    selected_words = {
        item.span.word
        for letter, split in product("rwyb", SPLITS)
        for item in selector.select_for_cell(letter, "final", split, 5)
    }
    assert selected_words == {"club"}
    assert selector.excluded["unstable"] == 3
