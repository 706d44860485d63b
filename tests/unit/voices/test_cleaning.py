from functools import partial

import pytest
from piper_tts.phoneme_ids import DEFAULT_PHONEME_ID_MAP

from helpers.voice_checks import NEW_SYMBOL
from tailtune.voices.base import Layout
from tailtune.voices.characters import CharacterFrontEnd
from tailtune.voices.cleaning import find_cleaned_slice
from tailtune.voices.phonemes import PhonemeFrontEnd
from tailtune.voices.vits.coqui import CoquiCleaner

NEW_ID = 900
VOCABULARY = {symbol: token_id for symbol, (token_id,) in DEFAULT_PHONEME_ID_MAP.items()} | {NEW_SYMBOL: NEW_ID}


def test_find_cleaned_slice_covers_letter_that_expands_to_two():
    assert find_cleaned_slice(lambda text: text.replace("x", "ks"), "a box", 4, 1) == slice(4, 6)


def test_find_cleaned_slice_returns_none_in_deleted_text():
    assert find_cleaned_slice(lambda text: text[:1], "a box", 4, 1) is None


@pytest.mark.parametrize(
    "create_front_end", [CharacterFrontEnd, partial(PhonemeFrontEnd, "en-us")], ids=["characters", "phonemes"]
)
def test_respelling_follows_letter_when_cleaner_expands_earlier_words(create_front_end):
    def encode_respelled(text, cleaner_name):
        front_end = create_front_end(VOCABULARY, Layout(0), cleaner=CoquiCleaner(cleaner_name, "en"))
        return front_end.encode(text, ((text.index("maps"), NEW_SYMBOL),))

    ids = encode_respelled("Dr. Ann has 21 maps.", "english_cleaners")
    assert ids == encode_respelled("doctor Ann has twenty one maps.", "basic_cleaners")
    assert ids.count(NEW_ID) == 1
