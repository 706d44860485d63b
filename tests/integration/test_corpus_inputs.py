"""The corpus readers on excerpts of published corpora, and validation against the default voice's symbols."""

import pytest

from helpers.corpus_files import get_texts_by_stem, write_corpus
from tailtune.corpora.commonvoice import read_commonvoice
from tailtune.corpora.librispeech import read_librispeech
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.corpora.validation import validate_corpus
from tailtune.storage.cache import Cache


@pytest.mark.parametrize(
    ("reader", "root", "utterance_count", "speaker_count"),
    [
        (read_ljspeech, "LJSpeech-1.1", 55, 1),
        (read_ljspeech, "Kathleen", 1132, 1),
        (read_librispeech, "LibriSpeech/train-clean-5", 768, 28),
        (read_commonvoice, "CommonVoice/hi", 100, None),
    ],
)
def test_reader_finds_all_utterances_of_published_corpus(reader, root, utterance_count, speaker_count, data):
    corpus = reader(data / "speech" / root)
    assert len(get_texts_by_stem(corpus)) == utterance_count
    if speaker_count is not None:
        assert len({utterance.speaker for utterance in corpus.utterances}) == speaker_count


def test_validation_reports_characters_that_default_voice_drops(voice, tmp_path):
    corpus = read_ljspeech(write_corpus(tmp_path, "0|Fine.\n1|A \ue000 b.\n2|One (two)."), skip_bad=True)
    validated = validate_corpus(corpus, Cache(tmp_path / "cache"), "en-us", voice.front_end.dropped)
    assert [problem.message for problem in validated.skipped] == ["the voice would drop U+E000"]
    assert list(validated.dropped_punctuation) == ["'(' (U+0028)", "')' (U+0029)"]
