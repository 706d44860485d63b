"""The LJSpeech layout: `metadata.csv` with `id|text` or `id|text|normalized text`, beside `wavs/` or `wav/`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tailtune.corpora.base import Corpus, Utterance, require_existing_root
from tailtune.corpora.delimited import find_columns, normalize_column_name, read_numbered_lines, split_fields
from tailtune.corpora.finder import AudioFinder, find_audio_subdirectories
from tailtune.corpora.problems import Problem
from tailtune.corpora.table import COLUMN_ALIASES
from tailtune.corpora.transcripts import has_phonetic_notation, is_normalized_form
from tailtune.errors import UserError

type _Rows = list[tuple[str, list[str]]]  # the origin and fields of each line

_ID_COLUMNS = ("id", *COLUMN_ALIASES["audio"])
_NORMALIZED_COLUMN = re.compile(r"normali[sz]ed(?:_(?:text|sentence|transcript(?:ion)?))?|text_normali[sz]ed")
_HEADER_ADVICE = "Add a header that names the columns, such as id|text|speaker or id|text|normalized_text."
# A shorter text can change completely when it is normalized, as "12 lb" does.
_MIN_COMPARABLE_WORDS = 4


def read_ljspeech(root: Path | str | None, skip_bad: bool = False) -> Corpus:
    """Read the corpus at `root`, which is its directory or its transcript file."""
    path = require_existing_root(root)
    transcript_path = path / "metadata.csv" if path.is_dir() else path
    if not transcript_path.exists():
        raise UserError(
            f"corpus.root: {path} has no metadata.csv. For a table, use corpus=table. "
            "For a text file beside each recording, use corpus=folder."
        )
    return Corpus.of(transcript_path.resolve().parent.name, _read_rows(transcript_path), skip_bad)


def _read_rows(path: Path) -> Iterator[Utterance | Problem]:
    directory = path.parent
    finder = AudioFinder(directory / "wavs", directory, fallback_directories=find_audio_subdirectories(directory))
    rows = [
        (f"{path}:{line_number}", split_fields(line.rstrip("| \t"), "|"))
        for line_number, line in read_numbered_lines(path)
    ]
    first_index = next((index for index, (_, fields) in enumerate(rows) if len(fields) > 1), None)
    if first_index is None:
        raise UserError(
            f"{path} has no line like id|text. For commas, semicolons or tabs, add a header and use corpus=table."
        )
    # A leading line without a delimiter is a title, unless it starts with the name of a recording.
    malformed_rows = [
        (origin, fields)
        for origin, fields in rows[:first_index]
        if finder.has_recording(re.split(r'[\s,;:"]', fields[0].lstrip('"'))[0])
    ]
    header_origin, header = rows[first_index]
    if _is_header(header) and not finder.has_recording(header[0]):
        body = [(origin, fields) for origin, fields in rows[first_index + 1 :] if fields != header]
        # Under a two-column header, rows may still have a third column of normalized text.
        if len(header) == 2 and normalize_column_name(header[1]) in COLUMN_ALIASES["text"]:
            return _parse_positional_columns(malformed_rows + body, finder)
        return _parse_named_columns(malformed_rows + body, header, header_origin, finder)
    return _parse_positional_columns(malformed_rows + rows[first_index:], finder)


def _is_header(fields: list[str]) -> bool:
    names = map(normalize_column_name, fields)
    return any(name in COLUMN_ALIASES["text"] or _NORMALIZED_COLUMN.fullmatch(name) for name in names)


def _parse_named_columns(
    rows: _Rows, header: list[str], header_origin: str, finder: AudioFinder
) -> Iterator[Utterance | Problem]:
    names = [normalize_column_name(name) for name in header]
    speaker_index = find_columns(header, {"speaker": COLUMN_ALIASES["speaker"]}, header_origin).get("speaker")
    audio_index = next((index for index, name in enumerate(names) if name in _ID_COLUMNS), 0)
    # In order of preference: a row whose normalized text is empty falls back to its raw text.
    text_indices = [index for index, name in enumerate(names) if _NORMALIZED_COLUMN.fullmatch(name)]
    text_indices += [index for index, name in reversed(list(enumerate(names))) if name in COLUMN_ALIASES["text"]]
    if len(header) == 3 and text_indices == [1] and speaker_index is None and not _find_third_column_error(rows):
        text_indices = [2, 1]  # normalized text under another name
    for origin, fields in rows:
        if not 2 <= len(fields) <= len(header):
            yield _report_field_count(origin, len(fields), len(header))
            continue
        values = fields + [""] * (len(header) - len(fields))
        text = next((values[index] for index in text_indices if values[index]), "")
        speaker = "" if speaker_index is None else values[speaker_index]
        yield finder.create_utterance(values[audio_index], text, origin, speaker)


def _parse_positional_columns(rows: _Rows, finder: AudioFinder) -> Iterator[Utterance | Problem]:
    field_counts = Counter(len(fields) for _, fields in rows if len(fields) > 1)
    commonest_count = max(field_counts, key=field_counts.__getitem__, default=2)
    column_count = min(commonest_count, 3)
    if column_count == 3 and (error := _find_third_column_error(rows)):
        raise UserError(f"{error} {_HEADER_ADVICE}")
    for origin, fields in rows:
        if not 2 <= len(fields) <= column_count:
            yield _report_field_count(origin, len(fields), column_count)
        elif _has_unrelated_texts(fields):
            yield Problem(origin, f"{fields[2]!r} is not a normalized form of {fields[1]!r}", "Ambiguous text column")
        else:
            yield finder.create_utterance(fields[0], fields[-1], origin)


def _has_unrelated_texts(fields: list[str]) -> bool:
    if len(fields) < 3 or is_normalized_form(fields[1], fields[2]):
        return False
    return sum(word.isalpha() for word in fields[1].split()) >= _MIN_COMPARABLE_WORDS


def _find_third_column_error(rows: _Rows) -> str | None:
    """Return why column 3 is not the normalized form of column 2, in the majority of rows, or `None`."""
    triples = [(origin, fields[1], fields[2]) for origin, fields in rows if len(fields) == 3]
    phonetic_rows = [(origin, third) for origin, _, third in triples if has_phonetic_notation(third)]
    if 2 * len(phonetic_rows) > len(triples):
        origin, third = phonetic_rows[0]
        return f"{origin}: column 3 ({third[:60]!r}) holds phonemes (IPA or ARPAbet), not normalized text."
    unrelated_rows = [
        (origin, second, third) for origin, second, third in triples if not is_normalized_form(second, third)
    ]
    if 2 * len(unrelated_rows) > len(triples):
        origin, second, third = unrelated_rows[0]
        return (
            f"{origin}: the text column is ambiguous. Column 3 ({third[:60]!r}) is not a normalized form of column 2 "
            f"({second[:60]!r}), so one of them looks like a speaker or another label."
        )
    return None


def _report_field_count(origin: str, field_count: int, expected_count: int) -> Problem:
    noun = "field" if field_count == 1 else "fields"
    return Problem(origin, f"this line has {field_count} {noun} between | marks, not {expected_count}")
