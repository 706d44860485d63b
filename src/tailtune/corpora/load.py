"""Selection of a corpus reader by format name."""

import pkgutil
from pathlib import Path

from tailtune.corpora.base import Corpus
from tailtune.settings import CorpusFormat


def read_corpus(format: CorpusFormat, root: Path | str | None, skip_bad: bool = False) -> Corpus:
    """Read `root` with the function `read_<format>` of the module `tailtune.corpora.<format>`."""
    reader = pkgutil.resolve_name(f"tailtune.corpora.{format}:read_{format}")
    return reader(root, skip_bad=skip_bad)
