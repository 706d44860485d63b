import json

import pytest

from helpers.corpus_files import QUOTED_TEXTS, get_texts_by_stem, write_utf8
from tailtune.corpora.table import read_table
from tailtune.errors import UserError


def test_read_table_parses_json_lines(corpus_directory):
    records = [
        {"audio_filepath": f"wavs/{stem}.wav", "text": text, "speaker": 7} for stem, text in QUOTED_TEXTS.items()
    ]
    corpus = read_table(write_utf8(corpus_directory / "table.jsonl", "\n".join(map(json.dumps, records))))
    assert get_texts_by_stem(corpus) == QUOTED_TEXTS
    assert corpus.utterances[0].speaker == "7"


def test_read_table_reports_invalid_json_lines(tmp_path):
    path = write_utf8(tmp_path / "table.jsonl", '[1]\n{"audio": "a.wav"}\n')
    assert list(map(str, read_table(path).problems)) == [
        f"{path}:1: this is not one JSON object on one line",
        f"{path}:2: there is no string under the key 'text'",
    ]


def test_read_table_rejects_directory_with_two_tables(tmp_path):
    (tmp_path / "train.csv").touch()
    (tmp_path / "test.tsv").touch()
    with pytest.raises(UserError, match="has 2 CSV, TSV or JSON Lines files"):
        read_table(tmp_path)
