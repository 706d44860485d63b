"""LibriSpeech: `<speaker>/<chapter>/` directories, each with its recordings and a `*.trans.txt`."""

from collections.abc import Iterator
from pathlib import Path

from tailtune.corpora.base import Corpus, Utterance, require_existing_root
from tailtune.corpora.finder import AudioFinder
from tailtune.corpora.problems import Problem
from tailtune.errors import UserError
from tailtune.storage.files import read_text


def read_librispeech(root: Path | str | None, skip_bad: bool = False) -> Corpus:
    """Read the corpus at `root`, which is the directory of one subset, such as `train-clean-100`."""
    directory = require_existing_root(root)
    transcript_paths = sorted(directory.glob("[!.]*/[!.]*/[!.]*.trans.txt"))
    if not transcript_paths:
        raise UserError(
            f"corpus.root: {directory} has no <speaker>/<chapter>/*.trans.txt. "
            "Set it to one subset of LibriSpeech, such as LibriSpeech/dev-clean."
        )
    rows = (row for path in transcript_paths for row in _read_chapter(path))
    return Corpus.of(f"LibriSpeech {directory.resolve().name}", rows, skip_bad)


def _read_chapter(transcript_path: Path) -> Iterator[Utterance | Problem]:
    finder = AudioFinder(transcript_path.parent)
    for line_number, line in enumerate(read_text(transcript_path).split("\n"), 1):
        if line.strip():
            utterance_id, *words = line.split()
            speaker = utterance_id.split("-")[0]
            origin = f"{transcript_path}:{line_number}"
            yield finder.create_utterance(utterance_id, " ".join(words), origin, speaker, utterance_id)
