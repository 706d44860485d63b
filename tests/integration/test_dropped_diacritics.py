"""A voice without a row for a phoneme diacritic can train, and the omission is reported."""

import pytest

from tailtune.corpora.base import Corpus, Utterance
from tailtune.corpora.validation import validate_corpus
from tailtune.errors import UserError
from tailtune.probing.carrier_phrases import load_carrier_phrases
from tailtune.probing.items import ProbeWordSelector
from tailtune.probing.missing_rows import find_missing_rows
from tailtune.storage.cache import Cache
from tailtune.voices.load import load_voice

SYLLABIC_MARK = "\u0329"


@pytest.fixture(scope="module")
def front_end(data):
    """Return a front end whose vocabulary does not contain `SYLLABIC_MARK`."""
    return load_voice(data / "formats" / "piper" / "test_voice.onnx").front_end


def validate_transcript(text, front_end, cache_directory):
    corpus = Corpus("test", (Utterance("1", text),))
    return validate_corpus(corpus, Cache(cache_directory), "en-us", front_end.dropped)


def test_front_end_reports_dropped_diacritic(front_end):
    assert front_end.dropped("button") == [SYLLABIC_MARK]


def test_validation_accepts_utterance_and_counts_dropped_diacritics(front_end, tmp_path):
    record = validate_transcript("The button was written.", front_end, tmp_path).build_record()
    assert record["utterances"] == 1
    assert record["dropped_diacritics"] == {f"'{SYLLABIC_MARK}' (U+0329)": 2}


def test_validation_rejects_dropped_diacritic_in_phoneme_block(front_end, tmp_path):
    with pytest.raises(UserError, match=r"would drop .*U\+0329"):
        validate_transcript(f"The [[bˈʌʔn{SYLLABIC_MARK}]].", front_end, tmp_path)


def test_find_missing_rows_lists_diacritic(front_end):
    word_selector = ProbeWordSelector(["button"], "en-us", load_carrier_phrases("en-us"), front_end)
    assert list(find_missing_rows(word_selector)) == [SYLLABIC_MARK]
