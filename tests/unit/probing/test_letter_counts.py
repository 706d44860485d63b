import pytest

from tailtune.errors import UserError
from tailtune.probing.letter_counts import count_training_letters


def test_count_training_letters_reads_last_field_of_each_line(tmp_path):
    path = tmp_path / "metadata.csv"
    path.write_text("zz01|Tell me a tale|Tell me a tale of a palm\n" * 60 + "zz02|Five\n")
    assert count_training_letters(path, "en-us") == {"f": 61, "l": 240, "m": 120, "p": 60, "t": 120, "v": 1}


def test_count_training_letters_rejects_file_without_words(tmp_path):
    path = tmp_path / "metadata.csv"
    path.write_text("123\n")
    with pytest.raises(UserError, match="has no words"):
        count_training_letters(path, "en-us")
