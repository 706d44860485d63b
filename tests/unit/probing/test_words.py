import re

import pytest

from tailtune.errors import UserError
from tailtune.probing.words import load_frequent_words, read_word_list


def test_frequent_words_exclude_offensive_words():
    words = load_frequent_words("en-us")
    assert {"bitch", "rape"}.isdisjoint(words)
    assert [word for word in words if re.search("porn|fuck|shit|cunt|nigg|slut|whor|dildo", word)] == []


def test_read_word_list_normalizes_and_skips_comments_and_duplicates(tmp_path):
    path = tmp_path / "words.txt"
    path.write_bytes("\ufeff# comment\r\nTable \r\n\r\ncafe\u0301\r\ntable\r\n".encode())
    assert read_word_list(path) == ("table", "café")


@pytest.mark.parametrize(
    ("content", "message"),
    [("table\ntwo words\n", r"words\.txt:2"), ("a" * 41, r"words\.txt:1"), ("# comment\n", "has no words")],
)
def test_read_word_list_rejects_invalid_content(content, message, tmp_path):
    path = tmp_path / "words.txt"
    path.write_text(content)
    with pytest.raises(UserError, match=message):
        read_word_list(path)
