import pytest

from helpers.corpus_files import TEXTS, format_rows, get_texts, get_texts_by_stem, write_corpus
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.errors import UserError


@pytest.mark.parametrize(
    ("header", "template", "speaker"),
    [
        ("audio_file|text|speaker_name", "{id}.wav|{text}|Mary Ann Lee", "Mary Ann Lee"),
        ("ID|Speaker|Transcript", "{id}|p1|{text}", "p1"),
        ("id|text|emotion", "{id}|{text}|very calm", ""),
        ("id|text|phonemes", "{id}|{text}|kˈʌm ˈɪn", ""),
        ("id|text|normalized_text|speaker", "{id}|raw|{text}|7", "7"),
        ("id|text|cleaned", "{id}|{text} 2|{text}", ""),
        ("", "{id}||{text}", ""),
    ],
)
def test_read_ljspeech_selects_text_column(header, template, speaker, tmp_path, get_valid_utterances):
    utterances = get_valid_utterances(read_ljspeech(write_corpus(tmp_path, format_rows(template, header))))
    assert get_texts(utterances) == TEXTS
    assert {utterance.speaker for utterance in utterances} == {speaker}


def test_read_ljspeech_prefers_normalized_column(tmp_path):
    corpus = read_ljspeech(write_corpus(tmp_path, "id|text|normalised\n0|Dr. No|Doctor No\n"))
    assert get_texts_by_stem(corpus) == {"0": "Doctor No"}


@pytest.mark.parametrize("template", ["{id}|{text}|Mary Ann Lee", "{id}|Mary Ann Lee|{text}"])
def test_read_ljspeech_rejects_ambiguous_columns_without_header(template, tmp_path):
    with pytest.raises(UserError, match=r"metadata\.csv:2: the text column is ambiguous.*Add a header"):
        read_ljspeech(write_corpus(tmp_path, format_rows(template)), skip_bad=True)


def test_read_ljspeech_reports_speaker_row_among_normalized_rows(tmp_path, get_valid_utterances):
    content = "0|In 1984.|In nineteen eighty-four.\n1|Dr. No|Doctor No\n2|We saw the last train go.|Mary Lee\n"
    with pytest.raises(UserError, match=r"(?s)1 problem.*:3: 'Mary Lee' is not a normalized form"):
        get_valid_utterances(read_ljspeech(write_corpus(tmp_path, content)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0;Yes please\n", "use corpus=table"),
        ("0|Yes please|ann\n1|No thanks|bob\n", "looks like a speaker"),
        ("0 Yes please\n1|No thanks\n", r"metadata\.csv:1: this line has 1 field"),
    ],
)
def test_read_ljspeech_reports_cause_of_malformed_file(content, message, tmp_path, get_valid_utterances):
    with pytest.raises(UserError, match=message):
        get_valid_utterances(read_ljspeech(write_corpus(tmp_path, content)))


def test_read_ljspeech_suggests_other_format_without_metadata_file(tmp_path):
    with pytest.raises(UserError, match="use corpus=folder"):
        read_ljspeech(tmp_path)
