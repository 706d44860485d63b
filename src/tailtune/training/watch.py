"""The settings of `watch=words`: held-out sentences whose word error is monitored during training."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import PositiveInt

from tailtune.corpora.base import Corpus
from tailtune.corpora.load import read_corpus
from tailtune.errors import UserError
from tailtune.recognisers.file import TranscriptFile
from tailtune.recognisers.load import RecognizersByRole
from tailtune.settings import CorpusFormat, Words


@dataclass(frozen=True)
class WordErrorValidationConfig:
    """The corpus from which sentences are sampled, and the recognizers that score them. Training texts are excluded."""

    corpus: Corpus
    recognisers: RecognizersByRole
    words: Words = Words(sentences=12, enrich=0, takes=1)

    def __post_init__(self) -> None:
        if any(isinstance(recognizer, TranscriptFile) for recognizer in self.recognisers.values()):
            raise UserError(
                "watch.recognisers: a file of transcripts cannot transcribe audio that is synthesized during training. "
                "Choose a model."
            )


def load_watch(
    root: Path, format: CorpusFormat, sentences: PositiveInt, takes: PositiveInt, recognisers: RecognizersByRole
) -> WordErrorValidationConfig:
    """Read the corpus at `root`, and configure `takes` synthesized candidates for each of `sentences` sentences."""
    words = Words(sentences=sentences, enrich=0, takes=takes)
    return WordErrorValidationConfig(read_corpus(format, root), recognisers, words)
