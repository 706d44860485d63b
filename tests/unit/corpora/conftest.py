import pytest

from helpers.corpus_files import QUOTED_TEXTS, write_tone
from tailtune.corpora.validation import validate_corpus
from tailtune.storage.cache import Cache


@pytest.fixture
def get_valid_utterances(tmp_path):
    """Return a function that validates a corpus. Its cache is a hidden directory, which readers ignore."""

    def validate_utterances(corpus, language="en-us"):
        return validate_corpus(corpus, Cache(tmp_path / ".cache"), language).corpus.utterances

    return validate_utterances


@pytest.fixture(scope="module")
def corpus_directory(tmp_path_factory):
    """Create a directory whose name has a space and a non-ASCII letter, with the recordings of `QUOTED_TEXTS`."""
    directory = tmp_path_factory.mktemp("corpus") / "my corpus é"
    for stem in QUOTED_TEXTS:
        write_tone(directory / "wavs" / f"{stem}.wav")
    return directory
