import pytest

from helpers.corpus_files import format_rows, get_texts, write_corpus, write_tone
from tailtune.corpora.folder import read_folder
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.corpora.table import read_table
from tailtune.errors import UserError


@pytest.mark.parametrize(
    ("reader", "content"),
    [
        (read_ljspeech, format_rows("{id}|{text}|kˈʌm ˈɪn plˈiːz")),
        (read_ljspeech, format_rows("{id}|{text}|K AH1 M IH0 N")),
        (read_ljspeech, "0|kʌm ɪn\n1|la pweɾta aβjeɾta\n2|no no"),
        (read_table, format_rows("wavs/{id}.wav,kˈʌm ˈɪn", "audio,text")),
    ],
    ids=["ipa column", "arpabet column", "ipa without stress", "ipa table"],
)
def test_phoneme_transcripts_are_rejected_even_with_skip_bad(reader, content, tmp_path, get_valid_utterances):
    with pytest.raises(UserError, match=r"phonemes \(IPA or ARPAbet\)"):
        get_valid_utterances(reader(write_corpus(tmp_path, content), skip_bad=True))


@pytest.mark.parametrize(
    "text", ["Say [[kˈʌm]] now.", "Gözəl şəhər.", "Ɛyɛ ɔdɔ ŋu.", "Θα βρω χαρτί.", "1,000 2,000 men.", "10:30 it is."]
)
def test_written_text_is_not_mistaken_for_phonemes_or_timestamps(text, tmp_path, get_valid_utterances):
    corpus = read_ljspeech(write_corpus(tmp_path, f"0|{text}"))
    assert get_texts(get_valid_utterances(corpus)) == [text]


@pytest.mark.parametrize(
    "transcript",
    [
        "0.250000\t1.500000\tCome in.\n",
        "0,000000\t0,500000\tCome\n0,500000\t1,500000\tin.\n",
        "0 30000 Come in.\n",
        "1\n00:00:00,000 --> 00:00:01,500\nCome in.\n",
        "[00:00.000 --> 00:01.500] Come in.\n",
    ],
)
def test_transcript_with_timestamps_is_rejected(transcript, tmp_path, get_valid_utterances):
    write_tone(tmp_path / "0.wav")
    (tmp_path / "0.txt").write_text(transcript)
    with pytest.raises(UserError, match=r"0\.txt: .* has the timestamps"):
        get_valid_utterances(read_folder(tmp_path))
