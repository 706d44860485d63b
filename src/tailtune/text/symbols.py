"""Parsing and formatting of symbols in the `U+XXXX` notation."""

import re
import sys

from tailtune.errors import UserError

_SURROGATES = range(0xD800, 0xE000)


def parse_symbol(text: str) -> str:
    """Return the character that `text` denotes: either itself, or a code point in the form `U+0915`."""
    if match := re.fullmatch(r"[Uu]\+([0-9A-Fa-f]{4,6})", text):
        code_point = int(match[1], 16)
        if code_point > sys.maxunicode or code_point in _SURROGATES:
            raise UserError(
                f"{text} is not a Unicode character. Use a code point up to U+10FFFF, outside U+D800 to U+DFFF."
            )
        return chr(code_point)
    if len(text) != 1:
        raise UserError(f"A symbol is one code point, such as U+E000, but {text!r} has {len(text)}.")
    return text


def describe_symbol(symbol: str) -> str:
    """Format `symbol` with its code points, which distinguish homoglyphs and invisible marks."""
    code_points = " ".join(f"U+{ord(character):04X}" for character in symbol)
    return f"'{symbol}' ({code_points})" if symbol.isprintable() else code_points
