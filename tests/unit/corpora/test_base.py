import pytest

from helpers.corpus_files import get_texts, write_corpus
from tailtune.corpora.ljspeech import read_ljspeech


@pytest.mark.parametrize(
    ("language", "transcript", "expected"),
    [
        ("tr", "ILIK BİR KIŞ", "ılık bir kış"),
        ("az", "QIZ İLƏ", "qız ilə"),
        ("tr", "Ilık bir KIŞ", "Ilık bir KIŞ"),
        ("en-us", "IT IS IN İZMIR", "it is in izmir"),
        ("el", "ΟΔΟΣ ΣΑΣ.", "οδος σας."),
        ("lt", "ÌR JÌS", "ìr jìs"),
    ],
)
def test_all_capital_text_is_lowercased_by_language(language, transcript, expected, tmp_path, get_valid_utterances):
    corpus = read_ljspeech(write_corpus(tmp_path, f"0|{transcript}"))
    utterances = get_valid_utterances(corpus, language)
    assert get_texts(utterances) == [expected]
    assert set(utterances) == set(corpus.utterances)


def test_corpus_identity_depends_on_contents_and_not_on_paths(tmp_path):
    def compute_identity(directory_name, metadata):
        return read_ljspeech(write_corpus(tmp_path / directory_name, metadata)).compute_identity()

    identity = compute_identity("original", "0|Hello.")
    assert compute_identity("copy", "0|Hello.") == identity
    assert compute_identity("edited", "0|Goodbye.") != identity
