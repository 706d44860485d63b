import csv
import io
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.corpus_files import (
    QUOTED_TEXTS,
    TEXTS,
    format_rows,
    get_texts,
    get_texts_by_stem,
    write_corpus,
    write_utf8,
)
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.corpora.table import read_table
from tailtune.errors import UserError

CSV_CONTENT = '''audio,text,speaker
wavs/a.wav,"He said ""go",x
wavs/b.wav,"Café, then tea.",x
wavs/é.wav,"""Stop"", she said; twice.",y
'''
LJSPEECH_CONTENT = "".join(f"{stem}|{text}\n" for stem, text in QUOTED_TEXTS.items())
FILE_VARIANTS = {
    "clean": lambda content: content,
    "bom": lambda content: "\ufeff" + content,
    "crlf": lambda content: content.replace("\n", "\r\n"),
    "blank lines": lambda content: "\n" + content.replace("\n", "\n\n  \n"),
    "no last newline": str.rstrip,
    "nfd": lambda content: unicodedata.normalize("NFD", content),
    "title": lambda content: "My recordings, March\n\n" + content,
    "backslashes": lambda content: content.replace("wavs/", "wavs\\"),
    "header case": lambda content: content.replace("audio,text,speaker", " Audio File, TEXT ,Speaker"),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
@pytest.mark.parametrize(
    ("reader", "content"), [(read_table, CSV_CONTENT), (read_ljspeech, LJSPEECH_CONTENT)], ids=["table", "ljspeech"]
)
def test_readers_accept_encoding_and_layout_variants(reader, content, variant, corpus_directory):
    path = write_utf8(corpus_directory / "metadata.csv", FILE_VARIANTS[variant](content))
    assert get_texts_by_stem(reader(path)) == QUOTED_TEXTS


@given(
    st.lists(st.text('ab ,;|"\té', min_size=1, max_size=12), min_size=3, max_size=3),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_parser_round_trips_csv_writer_output(corpus_directory, texts, delimiter, quoting):
    content = io.StringIO()
    writer = csv.writer(content, delimiter=delimiter, quoting=quoting)
    writer.writerow(["text", "path"])
    writer.writerows((text, f"wavs/{stem}.wav") for text, stem in zip(texts, QUOTED_TEXTS, strict=True))
    corpus = read_table(write_utf8(corpus_directory / "table.csv", content.getvalue()))
    assert list(get_texts_by_stem(corpus).values()) == [" ".join(text.split()) for text in texts]


def test_parser_joins_multiline_field_but_not_rows_with_unbalanced_quotes(corpus_directory):
    content = 'path\ttext\nwavs/a.wav\t"Go on\nwavs/b.wav\tand stop"\nwavs/é.wav\t"One\ncell"\n'
    corpus = read_table(write_utf8(corpus_directory / "table.tsv", content))
    assert get_texts_by_stem(corpus) == {"a": '"Go on', "b": 'and stop"', "é": "One cell"}


@pytest.mark.parametrize(
    ("reader", "content"),
    [
        (read_ljspeech, format_rows('"{id}|{text}"')),
        (read_ljspeech, f'"0|{TEXTS[0]}"\n1|{TEXTS[1]}\n2|{TEXTS[2]}'),
        (read_table, format_rows('"{id}|{text}"', "audio|text")),
        (read_table, f'wavs/0.wav,{TEXTS[0]}\naudio,text\nwavs/1.wav,"{TEXTS[1]}"\nwavs/2.wav,{TEXTS[2]}'),
    ],
    ids=["all lines quoted", "first line quoted", "quoted below header", "row above header"],
)
def test_parser_keeps_rows_that_spreadsheet_quoted_or_sorted(reader, content, tmp_path, get_valid_utterances):
    assert get_texts(get_valid_utterances(reader(write_corpus(tmp_path, content)))) == TEXTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"audio,text\nwavs/a.wav,Yes, please\n", r"table\.csv:2: there are 3 fields, and the header has 2"),
        (b"wavs/a.wav,Yes\n", "has no header"),
        (b"audio,text,sentence\nwavs/a.wav,a,b\n", "'text' and 'sentence' could each be the text"),
        ("audio,text\nwavs/a.wav,café\n".encode("cp1252"), r"table\.csv:2: .*not UTF-8"),
    ],
)
def test_parser_reports_cause_of_malformed_table(content, message, corpus_directory, get_valid_utterances):
    (corpus_directory / "table.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        get_valid_utterances(read_table(corpus_directory / "table.csv"))


@pytest.mark.parametrize("fields", ["No, not yet.", "No,not yet.", "no, not yet", "No, not yet.,", "Hey, Tom."])
def test_parser_reports_unquoted_comma_in_text(fields, tmp_path, get_valid_utterances):
    write_corpus(tmp_path, f"audio,text,speaker\nwavs/0.wav,{fields}")
    with pytest.raises(UserError, match=r"metadata\.csv:2: an unquoted ','"):
        get_valid_utterances(read_table(tmp_path))


@pytest.mark.parametrize("fields", ["no,ann", " no, ann", "No., ann", "no,Ann B.", '"no", he said.'])
def test_parser_does_not_mistake_speaker_for_split_text(fields, tmp_path, get_valid_utterances):
    write_corpus(tmp_path, f"audio,text,speaker\nwavs/0.wav,{fields}")
    (utterance,) = get_valid_utterances(read_table(tmp_path))
    assert utterance.speaker == fields.partition(",")[2].strip()


def test_parser_accepts_padded_speaker_that_other_rows_use(tmp_path, get_valid_utterances):
    write_corpus(tmp_path, "audio,text,speaker\n0,no, ann\n1,yes,ann")
    assert get_texts(get_valid_utterances(read_table(tmp_path))) == ["no", "yes"]
