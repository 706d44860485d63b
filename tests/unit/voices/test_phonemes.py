import pytest

from helpers.voice_checks import NEW_SYMBOL, PIPER_ROW_COUNT, build_piper_front_ends
from tailtune.errors import UserError
from tailtune.voices.base import Layout
from tailtune.voices.phonemes import PhonemeFrontEnd


@pytest.fixture(params=[NEW_SYMBOL, "§", "@", "ŧ"])
def trained_symbol(request):
    return request.param


@pytest.fixture(params=["piper", "phonemes"])
def front_end(request, trained_symbol):
    """Return a front end whose vocabulary gained `trained_symbol` after construction."""
    if request.param == "piper":
        front_end, _ = build_piper_front_ends()
    else:
        front_end = PhonemeFrontEnd("en-us", {"l": 0, "k": 1}, Layout())
    front_end.vocabulary[trained_symbol] = PIPER_ROW_COUNT
    return front_end


def test_encode_rejects_trained_symbol_outside_phoneme_block(front_end, trained_symbol):
    with pytest.raises(UserError, match=r"trained symbol .* outside \[\[…\]\]"):
        front_end.encode(f"Some {trained_symbol}ilk.")


def test_dropped_lists_trained_symbol_outside_phoneme_block_once(front_end, trained_symbol):
    assert front_end.dropped(f"Some {trained_symbol}ilk.").count(trained_symbol) == 1


def test_encode_accepts_trained_symbol_inside_phoneme_block(front_end, trained_symbol):
    assert front_end.vocabulary[trained_symbol] in front_end.encode(f"Some [[{trained_symbol}ɪlk]].")


def test_encode_accepts_letter_whose_phoneme_row_was_added():
    front_end = PhonemeFrontEnd("da", {"l": 0}, Layout())
    front_end.vocabulary |= {"f": 1, "ø": 2}
    assert front_end.vocabulary["f"] in front_end.encode("føle")
