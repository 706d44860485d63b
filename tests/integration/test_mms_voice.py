"""MMS-TTS tokenization compared with transformers', and training of the letter that shares the blank's id."""

import json
import string
import unicodedata

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer, VitsTokenizer

from helpers import upstream
from helpers.fakes import HashRuler
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.settings import Probe, Recipe, RowRepair
from tailtune.tasks.e4 import train_e4
from tailtune.text.spans import find_text_spans
from tailtune.voices.load import load_run, load_voice
from tailtune.voices.vits.mms import _build_front_end

RUSSIAN_TEXT = "Скажи щука опять"


@pytest.fixture(scope="module")
def english_directory(data):
    return data / "formats" / "mms-tts-eng"


@pytest.fixture(scope="module")
def english_front_end(english_directory):
    tokenizer_config = json.loads((english_directory / "tokenizer_config.json").read_text())
    vocabulary = json.loads((english_directory / "vocab.json").read_text())
    return _build_front_end(tokenizer_config, vocabulary)


@pytest.fixture(scope="module")
def english_tokenizer(english_directory):
    return AutoTokenizer.from_pretrained(english_directory, split_special_tokens=True)


@pytest.fixture(scope="module")
def romanizing_voice(tmp_path_factory):
    return load_voice(**upstream.save_mms(tmp_path_factory.mktemp("uroman"), tokenizer={"is_uroman": True}))


@given(st.text("askK QzÉé.,7-–'1", max_size=30).filter(lambda text: set(text) & set("askK")))
def test_english_ids_match_transformers(english_front_end, english_tokenizer, text):
    expected_ids = english_tokenizer(text).input_ids
    assert english_front_end.encode(text) == expected_ids
    assert english_front_end.encode(unicodedata.normalize("NFD", text)) == expected_ids


def test_encode_keeps_blanks_beside_letter_with_id_0(english_front_end):
    assert english_front_end.encode("ask") == [0, 26, 0, 8, 0, 0, 0]


def test_dropped_lists_out_of_vocabulary_characters(english_front_end):
    assert english_front_end.dropped("Café 7.") == ["é", "7", "."]


@pytest.mark.slow  # uroman takes seconds to load
def test_romanized_ids_match_transformers(romanizing_voice):
    tokenizer = VitsTokenizer.from_pretrained(romanizing_voice.origin["source"], split_special_tokens=True)
    assert romanizing_voice.front_end.encode(RUSSIAN_TEXT) == tokenizer(RUSSIAN_TEXT).input_ids


@pytest.mark.slow
def test_symbols_of_returns_romanization_of_letter(romanizing_voice):
    spans = find_text_spans(RUSSIAN_TEXT, "ru")
    symbols = {span.letter: romanizing_voice.front_end.symbols_of(RUSSIAN_TEXT, span) for span in spans}
    assert (symbols["ж"], symbols["щ"], symbols["п"]) == ("zh", "shch", "p")


def test_repair_trains_new_row_for_letter_that_shares_blank_id(make_tiny_job, tiny_inputs, tmp_path):
    symbols = "m" + string.ascii_lowercase.replace("m", "") + " "
    vocabulary = {symbol: token_id for token_id, symbol in enumerate(symbols)}
    pretrained = load_voice(**upstream.save_mms(tmp_path / "source", vocabulary))
    summary = train_e4(
        make_tiny_job(tmp_path / "run"),
        pretrained,
        [HashRuler()],
        read_ljspeech(tiny_inputs / "corpus"),
        RowRepair(letters=["m"], utterances=2, gate=False),
        Recipe(updates=2),
        Probe(selection_words=1, reserve_words=1, word_list=tiny_inputs / "words.txt"),
    )
    trained = load_run(tmp_path / "run")
    assert torch.equal(trained.table[:-1], pretrained.table)
    assert trained.front_end.vocabulary["m"] == len(pretrained.table)
    assert summary["rows"]["m"]["displacement"] > 0
    assert summary["voice_parts"]["posterior_encoder"] == "released"
