"""Common Voice: `<split>.tsv` beside `clips/`."""

from pathlib import Path

from tailtune.corpora.base import Corpus, require_existing_root
from tailtune.corpora.finder import AudioFinder
from tailtune.corpora.table import read_table_utterances

_COLUMN_ALIASES = {"audio": ("path",), "text": ("sentence",), "speaker": ("client_id",)}


def read_commonvoice(root: Path | str | None, split: str = "validated", skip_bad: bool = False) -> Corpus:
    """Read the corpus at `root`, which is one language's directory or one of its TSV files."""
    path = require_existing_root(root)
    table_path = path / f"{split}.tsv" if path.is_dir() else path
    rows = read_table_utterances(table_path, _COLUMN_ALIASES, AudioFinder(table_path.parent / "clips"))
    return Corpus.of(f"Common Voice {table_path.resolve().parent.name} {table_path.stem}", rows, skip_bad)
