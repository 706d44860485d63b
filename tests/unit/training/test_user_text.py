import pytest

from tailtune.errors import UserError
from tailtune.training.user_text import read_user_lines
from tailtune.voices.folder import UnknownFrontEnd


def test_user_lines_ignore_byte_order_mark_comments_blanks_and_repeats(tmp_path):
    path = tmp_path / "names.txt"
    path.write_bytes("\ufeff# names\r\n\r\n Rene\u0301e \r\nRenée\r\nIs it  Ngozi?\r\n".encode())
    assert read_user_lines(path, UnknownFrontEnd(), "en-us") == ["Renée.", "Is it Ngozi?"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has 0 lines"),
        ("a\n" * 10_001, "has 10001 lines"),
        ("fine\n" + "a" * 201, "names.txt:2 has 201 characters"),
        ("fine\n...", "names.txt:2 has no words"),
        ("Renée", "names.txt:1 has 'é'"),
    ],
    ids=["empty", "many", "long", "wordless", "dropped"],
)
def test_invalid_user_text_is_refused_with_its_line(text, message, tiny_voice, tmp_path):
    path = tmp_path / "names.txt"
    path.write_text(text)
    with pytest.raises(UserError, match=message):
        read_user_lines(path, tiny_voice.front_end, "en-us")
