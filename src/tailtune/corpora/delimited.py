"""A parser for delimited text files in which an unbalanced quote never consumes the following rows."""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import regex

from tailtune.corpora.problems import Problem
from tailtune.errors import UserError
from tailtune.storage.files import read_text

type ColumnAliases = Mapping[str, Collection[str]]  # the accepted column names by role: audio, text or speaker
type NumberedLines = list[tuple[int, str]]  # line numbers start at 1

DELIMITERS = "\t|;,"
REQUIRED_ROLES = ("audio", "text")
_HEADER_SEARCH_LINES = 20  # a title may precede the header
_MAX_CONTINUATION_LINES = 10  # of one quoted field
_SENTENCE_END = regex.compile(r"""[\p{Sentence_Terminal}…]["'”’»)]*$""")
_NAME_ABBREVIATION = regex.compile(r"\b\p{Lu}\p{Ll}?\.$")  # "Ann B." and "Lee Jr." are speakers, not sentences


@dataclass(frozen=True)
class Row:
    """The fields of one table row by role. `origin` is its `file:line`."""

    origin: str
    fields: dict[str, str]


@dataclass(frozen=True)
class _Header:
    line: str
    delimiter: str
    column_count: int  # without trailing unnamed columns
    column_indices: dict[str, int]  # by role


def read_numbered_lines(path: Path) -> NumberedLines:
    """Return the non-empty lines. A line of only delimiters is a spreadsheet's empty row, and is omitted."""
    return [
        (line_number, line)
        for line_number, line in enumerate(read_text(path).split("\n"), 1)
        if line.strip(DELIMITERS + ' "\x1a')
    ]


def split_fields(line: str, delimiter: str) -> list[str]:
    """Parse `line` as CSV. If it is not valid CSV, treat its quotes as literal characters."""
    fields = _parse_strict_csv(line, delimiter) or line.split(delimiter)
    if len(fields) == 1:  # a spreadsheet that loaded the whole line into one cell saves it in quotes
        fields = _parse_strict_csv(fields[0], delimiter) or fields[0].split(delimiter)
    return [field.strip() for field in fields]


def normalize_column_name(name: str) -> str:
    """Convert `name` to snake case: "Audio File" becomes "audio_file"."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def find_columns(names: Sequence[str], column_aliases: ColumnAliases, origin: str) -> dict[str, int]:
    """Return the index in `names` of each role that has a column. Raise `UserError` if a role has several."""
    column_indices = {}
    for role, aliases in column_aliases.items():
        indices = [index for index, name in enumerate(names) if normalize_column_name(name) in aliases]
        if len(indices) > 1:
            matches = " and ".join(repr(names[index]) for index in indices)
            raise UserError(f"{origin}: the columns {matches} could each be the {role}. Rename or remove all but one.")
        if indices:
            column_indices[role] = indices[0]
    return column_indices


def read_rows_with_header(
    path: Path, column_aliases: ColumnAliases, is_audio_name: Callable[[str], bool]
) -> Iterator[Row | Problem]:
    """Yield the rows of a table. Its header is the first line that names the `audio` and `text` columns.

    `is_audio_name` tests whether a field refers to a recording, which distinguishes a row from a title or from the
    continuation of a quoted field.
    """
    lines = read_numbered_lines(path)
    header_index, header = _find_header(path, lines, column_aliases)
    text_index = header.column_indices["text"]

    def has_audio_name(line: str) -> bool:
        fields = split_fields(line, header.delimiter)[: header.column_count]
        return any(is_audio_name(field) for field in fields if field)

    # Lines above the header are titles, except for complete rows, which sorting can move there.
    leading_rows = [
        (line_number, line)
        for line_number, line in lines[:header_index]
        if len(split_fields(line, header.delimiter)) >= header.column_count and has_audio_name(line)
    ]
    body = leading_rows + lines[header_index + 1 :]

    @cache
    def find_intact_values() -> set[str]:
        """Return the values, such as speakers, that follow the text in rows with no sign of a split."""
        values = set()
        for _, line in body:
            fields = split_fields(line, header.delimiter)
            if len(fields) > text_index + 1 and not _is_text_split(line, fields, header):
                values.add(fields[text_index + 1])
        return values

    for line_number, line in _join_continuation_lines(body, header, has_audio_name):
        if line == header.line:  # concatenated files repeat their header
            continue
        origin = f"{path}:{line_number}"
        fields = split_fields(line, header.delimiter)
        if any(fields[header.column_count :]) or len(fields) <= max(header.column_indices["audio"], text_index):
            yield Problem(
                origin,
                f"there are {len(fields)} fields, and the header has {header.column_count}; "
                f"quote a text that has {header.delimiter!r}",
            )
        elif _is_text_split(line, fields, header) and fields[text_index + 1] not in find_intact_values():
            text, next_field = fields[text_index : text_index + 2]
            yield Problem(
                origin,
                f"an unquoted {header.delimiter!r} appears to split the text into {text!r} and {next_field!r}; "
                "quote the text",
            )
        else:
            indices = header.column_indices
            yield Row(origin, {role: fields[index] for role, index in indices.items() if index < len(fields)})


def read_completed_rows(path: Path, column_aliases: ColumnAliases, name_pattern: re.Pattern[str]) -> Iterator[Row]:
    """Yield the rows of a table that tailtune wrote and a user completed, and raise `UserError` for an invalid one.

    Each row's `audio` field is reduced to its match of `name_pattern`.
    """
    for row in read_rows_with_header(path, column_aliases, lambda field: bool(name_pattern.search(field))):
        if isinstance(row, Problem):
            raise UserError(f"{row}.")
        audio_field = row.fields["audio"]
        match = name_pattern.search(audio_field.lower())
        if not match:
            raise UserError(
                f"{row.origin}: {audio_field[:60]!r} is not a name that tailtune generated. Restore or remove this row."
            )
        yield Row(row.origin, {**row.fields, "audio": match[0]})


def _parse_strict_csv(line: str, delimiter: str) -> list[str] | None:
    """Return the fields of `line`, or None if its quotes are invalid."""
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return None


def _find_header(path: Path, lines: NumberedLines, column_aliases: ColumnAliases) -> tuple[int, _Header]:
    """Return the header's index in `lines`, and the header."""
    for line_index, (line_number, line) in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for delimiter in DELIMITERS:
            names = split_fields(line, delimiter)
            column_indices = find_columns(names, column_aliases, f"{path}:{line_number}")
            if all(role in column_indices for role in REQUIRED_ROLES):
                column_count = max(index for index, name in enumerate(names) if name) + 1
                return line_index, _Header(line, delimiter, column_count, column_indices)
    expected = " and ".join(f"one of {', '.join(column_aliases[role])}" for role in REQUIRED_ROLES)
    raise UserError(f"{path} has no header. It needs a line that names two columns: {expected}.")


def _join_continuation_lines(
    lines: NumberedLines, header: _Header, has_audio_name: Callable[[str], bool]
) -> Iterator[tuple[int, str]]:
    """Yield one line for each row, joining the lines of a quoted field that contains line breaks."""
    index = 0
    while index < len(lines):
        line_number, line = lines[index]
        index += 1
        if _parse_strict_csv(line, header.delimiter) is None:
            joined_line = line
            for line_count, (_, next_line) in enumerate(lines[index : index + _MAX_CONTINUATION_LINES], 1):
                if has_audio_name(next_line) and has_audio_name(line):  # two rows, so the quote is literal
                    break
                joined_line += f" {next_line}"
                if len(_parse_strict_csv(joined_line, header.delimiter) or ()) == header.column_count:
                    line = joined_line
                    index += line_count
                    break
        yield line_number, line


def _is_text_split(line: str, fields: Sequence[str], header: _Header) -> bool:
    """Return whether the delimiter after the text field is punctuation, which moved part of it to the next field.

    The field count does not show this in a row that omits its last column, so two of three indicators decide.
    """
    delimiter = header.delimiter
    text_index = header.column_indices["text"]
    if delimiter not in ",;" or len(fields) < text_index + 2:
        return False
    text, next_field = fields[text_index : text_index + 2]
    if not text or not next_field or text + delimiter not in line:
        return False
    spaced_delimiter = delimiter + " "
    is_padded = spaced_delimiter in header.line or spaced_delimiter + text + delimiter in line
    indicators = (
        text + spaced_delimiter in line and not is_padded,
        not _SENTENCE_END.search(text),
        bool(_SENTENCE_END.search(next_field)) and not _NAME_ABBREVIATION.search(next_field),
    )
    return sum(indicators) >= 2
