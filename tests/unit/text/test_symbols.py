import pytest

from tailtune.errors import UserError
from tailtune.text.symbols import describe_symbol, parse_symbol


def test_parse_symbol_accepts_code_point_notation():
    assert parse_symbol("U+0915") == "क"


def test_parse_symbol_rejects_multiple_code_points():
    with pytest.raises(UserError, match="one code point"):
        parse_symbol("<laugh>")


@pytest.mark.parametrize("text", ["U+D800", "U+DFFF", "U+110000"])
def test_parse_symbol_rejects_invalid_code_point(text):
    with pytest.raises(UserError, match="is not a Unicode character"):
        parse_symbol(text)


def test_describe_symbol_includes_code_point():
    assert describe_symbol("क") == "'क' (U+0915)"
