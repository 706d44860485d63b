"""FLEURS: `<split>.tsv` with seven columns and no header, beside `audio/<split>/` or `audio/<split>.tar.gz`."""

import logging
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tailtune.corpora.base import Corpus, Utterance, require_existing_root
from tailtune.corpora.delimited import NumberedLines, read_numbered_lines
from tailtune.corpora.finder import AudioFinder
from tailtune.corpora.problems import Problem
from tailtune.errors import UserError
from tailtune.storage.cache import Cache
from tailtune.storage.hashing import compute_hash
from tailtune.storage.hub import download_file
from tailtune.text.languages import get_fleurs_code

logger = logging.getLogger(__name__)

_REPOSITORY = "google/fleurs"
_REVISION = "70bb2e84b976b7e960aa89f1c648e09c59f894dd"  # pinned, because this reader depends on the file layout


def read_fleurs(
    root: Path | str | None = None,
    language: str = "en-us",
    split: str = "train",
    skip_bad: bool = False,
    cache_dir: Path | str | None = None,
) -> Corpus:
    """Read one language's directory `root`, or download `language` if `root` is None.

    `split` may join several splits, as in `dev+test`. Audio archives are extracted into `cache_dir`.
    """
    language_code = require_existing_root(root).resolve().name if root else get_fleurs_code(language)

    def fetch_file(name: str) -> Path:
        if root:
            return require_existing_root(root) / name
        return download_file(_REPOSITORY, f"data/{language_code}/{name}", "corpus.root", "dataset", _REVISION)

    rows: list[Utterance | Problem] = []
    for split_name in split.split("+"):
        table_path = fetch_file(f"{split_name}.tsv")
        lines = read_numbered_lines(table_path)
        audio_directory = table_path.parent / "audio" / split_name
        if not audio_directory.is_dir():
            audio_directory = _extract_to_cache(fetch_file(f"audio/{split_name}.tar.gz"), Cache(cache_dir))
        rows += _parse_rows(table_path, lines, AudioFinder(audio_directory))
    return Corpus.of(f"FLEURS {language_code} {split}", rows, skip_bad)


def _parse_rows(table_path: Path, lines: NumberedLines, finder: AudioFinder) -> Iterator[Utterance | Problem]:
    for line_number, line in lines:
        origin = f"{table_path}:{line_number}"
        fields = line.split("\t")  # not parsed as CSV, because quotes can be unbalanced
        if len(fields) < 3:
            yield Problem(origin, f"this line has {len(fields)} fields between tabs, not 7")
        else:
            file_name, text = fields[1:3]
            # Sentence ids repeat, so the file name is the utterance id.
            yield finder.create_utterance(file_name, text, origin, utterance_id=file_name.strip())


def _extract_to_cache(archive_path: Path, cache: Cache) -> Path:
    """Return the cache directory with the archive's files, extracting them if it does not exist."""
    file_status = archive_path.stat()
    cache_key = compute_hash(str(archive_path.resolve()), file_status.st_size, file_status.st_mtime_ns)[:16]
    output_directory = cache.directory / "fleurs" / cache_key
    if output_directory.is_dir():
        return output_directory
    logger.info(f"Extracting {archive_path.name} to {output_directory}")
    output_directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output_directory.parent) as temporary_directory:
        staging_directory = Path(temporary_directory, "files")
        staging_directory.mkdir()
        _extract_files(archive_path, staging_directory)
        if not output_directory.is_dir():  # a concurrent process may have created it
            staging_directory.rename(output_directory)
    return output_directory


def _extract_files(archive_path: Path, output_directory: Path) -> None:
    """Extract the regular files by base name only, so that none is written outside `output_directory`."""
    try:
        with tarfile.open(archive_path, "r|gz") as archive:
            for member in archive:
                if member.isfile() and (source := archive.extractfile(member)):
                    with (output_directory / Path(member.name).name).open("wb") as target:
                        shutil.copyfileobj(source, target)
    except (tarfile.TarError, EOFError) as error:
        raise UserError(f"{archive_path} is truncated or corrupt ({error}). Download it again.") from None
