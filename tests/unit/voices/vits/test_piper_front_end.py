import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from piper_tts.phoneme_ids import DEFAULT_PHONEME_ID_MAP

from helpers.voice_checks import PIPER_ROW_COUNT, build_piper_front_ends, get_runtime_ids
from tailtune.text.g2p import phonemize_text

EMPTY_SENTENCE_IDS = [1, 0, 2]
TEXT_FRAGMENTS = [*"ab .,?\n'", "[[", "]]", "Dr.", "the", "12", "ʧ"]


@pytest.fixture(scope="module")
def english_front_ends():
    return build_piper_front_ends()


@given(st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=10).map("".join))
def test_encode_matches_piper_runtime_for_malformed_text(english_front_ends, text):
    front_end, runtime = english_front_ends
    assert front_end.encode(text) == (get_runtime_ids(runtime, text) or EMPTY_SENTENCE_IDS)


def test_phoneme_block_accepts_ascii_lookalikes(english_front_ends):
    front_end, runtime = english_front_ends
    text = "Open the [[g'eɪt]] now."
    assert front_end.encode(text) == get_runtime_ids(runtime, text)
    assert front_end.encode(text) == front_end.encode("Open the [[ɡˈeɪt]] now.")


def test_g2p_normalizes_phoneme_block_like_piper():
    assert phonemize_text("[[g'eɪt]]", "en-us") == phonemize_text("[[ɡˈeɪt]]", "en-us")
    assert phonemize_text("[[ʣa]]", "en-us").phones == phonemize_text("[[dza]]", "en-us").phones


def test_encode_accepts_letter_whose_phoneme_row_was_added():
    id_map = {symbol: ids for symbol, ids in DEFAULT_PHONEME_ID_MAP.items() if symbol not in "fø"}
    front_end, _ = build_piper_front_ends(espeak={"voice": "da"}, phoneme_id_map=id_map)
    front_end.vocabulary |= {"f": PIPER_ROW_COUNT, "ø": PIPER_ROW_COUNT + 1}
    assert front_end.vocabulary["f"] in front_end.encode("føle")


def test_copies_encode_concurrently_in_different_languages():
    front_ends = {}
    runtimes = {}
    for language in ("de", "it"):
        front_end, runtimes[language] = build_piper_front_ends(espeak={"voice": language})
        front_ends[language] = pickle.loads(pickle.dumps(front_end))
    cases = [(language, f"Roma {number}, Berlin.") for number in range(100) for language in front_ends]

    def encode_case(case):
        language, text = case
        phonemize_text(text, "fr")  # uses the other espeak-ng library
        return copy.deepcopy(front_ends[language]).encode(text)

    with ThreadPoolExecutor(4) as pool:
        actual = list(pool.map(encode_case, cases))
    assert actual == [get_runtime_ids(runtimes[language], text) for language, text in cases]
