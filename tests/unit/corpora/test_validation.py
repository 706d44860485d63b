import re

import pytest

from helpers.corpus_files import TONE, make_tone, write_corpus, write_tone, write_utf8
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.corpora.validation import validate_corpus
from tailtune.errors import UserError
from tailtune.storage.cache import Cache

VALID_ROW = "valid|Fine."
PUNCTUATED_ROW = "punctuated|One (two)."
MESSAGES_BY_INVALID_ROW = {
    "absent|Hi.": "is missing",
    "empty|Hi.": "is empty",
    "silent|Hi.": "is silent",
    "corrupt|Hi.": "is unreadable",
    "long|Hi.": "limit is 60 s",
    "long text|" + "word " * 50: "too many for 2.0 s",
    "valid|Again.": "already used",
    "unsupported|A \ue000 b \ue000.": "drop U+E000",
}


def find_dropped_characters(text):
    return [character for character in text if character in "\ue000()"]


@pytest.fixture
def invalid_corpus_directory(tmp_path):
    for stem in ("valid", "long text", "unsupported", "punctuated"):
        write_tone(tmp_path / f"{stem}.wav")
    write_tone(tmp_path / "silent.wav", 0 * TONE)
    write_tone(tmp_path / "long.wav", make_tone(61, 4000), sample_rate=4000)
    (tmp_path / "empty.wav").touch()
    (tmp_path / "corrupt.wav").write_text("not audio")
    write_utf8(tmp_path / "metadata.csv", "\n".join([VALID_ROW, *MESSAGES_BY_INVALID_ROW, PUNCTUATED_ROW]))
    return tmp_path


def test_validate_corpus_reports_all_problems_by_line(invalid_corpus_directory, tmp_path):
    corpus = read_ljspeech(invalid_corpus_directory)
    with pytest.raises(UserError) as error:
        validate_corpus(corpus, Cache(tmp_path / "cache"), "en-us", find_dropped_characters)
    for line_number, expected in enumerate(MESSAGES_BY_INVALID_ROW.values(), 2):
        error.match(rf"metadata\.csv:{line_number}: .*{re.escape(expected)}")
    assert "U+E000 would be dropped 2 times" in str(error.value).splitlines()[-2]


def test_validate_corpus_records_omissions_with_skip_bad(invalid_corpus_directory, tmp_path):
    corpus = read_ljspeech(invalid_corpus_directory, skip_bad=True)
    record = validate_corpus(corpus, Cache(tmp_path / "cache"), "en-us", find_dropped_characters).build_record()
    assert record["utterances"] == 2
    assert len(record["skipped"]) == len(MESSAGES_BY_INVALID_ROW)
    assert record["dropped_punctuation"] == {"'(' (U+0028)": 1, "')' (U+0029)": 1}


def test_validate_corpus_summarizes_many_problems_by_cause(tmp_path, get_valid_utterances):
    rows = ["0|...", *(f"absent-{index}|Hello." for index in range(500))]
    with pytest.raises(UserError) as error:
        get_valid_utterances(read_ljspeech(write_corpus(tmp_path, "\n".join(rows))))
    assert len(str(error.value).splitlines()) < 15
    error.match(r"Missing audio file \(500\):\n.*metadata\.csv:2: ")
    error.match(r"Empty text \(1\):\n.*metadata\.csv:1: ")
