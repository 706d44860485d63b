"""Find the human baseline (floor) of each phone recognizer (ruler): in users' files, on FLEURS, or shipped."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tailtune.corpora.fleurs import read_fleurs
from tailtune.corpora.validation import validate_corpus
from tailtune.errors import UnsupportedLanguageError, UserError
from tailtune.probing.floor_measurement import build_floor_identity, score_recordings
from tailtune.probing.floor_validation import require_unseen_recordings, validate_floor
from tailtune.probing.scoring import Scorer
from tailtune.rulers.base import Ruler
from tailtune.storage.floor import FloorFile
from tailtune.storage.hashing import compute_hash
from tailtune.storage.hub import require_download_enabled

logger = logging.getLogger(__name__)

SHIPPED_FLOOR_DIRECTORY = Path(__file__).parent / "data"


def find_floors(
    scorer: Scorer, sources: Sequence[Path | str] = (), fleurs_root: Path | None = None
) -> dict[str, FloorFile]:
    """Return each ruler's floor by name, from `sources` or else from the shipped floors.

    A source is a floor file, a run directory or the string `fleurs`. One that matches no ruler raises `UserError`.
    """
    floors: dict[str, FloorFile] = {}
    for source in sources:
        for ruler_name, floor in _load_matching_floors(Path(source).expanduser(), scorer, fleurs_root):
            if ruler_name in floors:
                raise UserError(f"floor: {source} adds a second floor for the ruler {ruler_name}. Keep one.")
            floors[ruler_name] = floor
    for ruler in scorer.rulers:
        if ruler.name not in floors:
            floors[ruler.name] = _load_shipped_floor(ruler, scorer.language)
        validate_floor(floors[ruler.name], ruler)
    return {ruler.name: floors[ruler.name] for ruler in scorer.rulers}


def load_fleurs_floors(scorer: Scorer, root: Path | None) -> list[FloorFile]:
    """Return the rulers' floors on FLEURS dev and test, as in TailProbe. Each is measured once, and cached."""
    corpus = read_fleurs(root, scorer.language, "dev+test", True, scorer.cache.directory)
    transcripts = [(utterance.id, utterance.text) for utterance in corpus.utterances]
    paths = {}
    for ruler in scorer.rulers:
        cache_key = compute_hash(build_floor_identity(ruler, scorer.language), transcripts, scorer.compute.label)
        paths[ruler.name] = scorer.cache.directory / "floors" / f"{cache_key[:32]}.parquet"
    if unmeasured_rulers := [ruler for ruler in scorer.rulers if not paths[ruler.name].is_file()]:
        require_download_enabled("the floor on FLEURS dev and test")
        logger.info(f"Measuring the human floor on {corpus.name}. The result is cached.")
        validated = validate_corpus(corpus, scorer.cache, scorer.language)
        require_unseen_recordings(validated.corpus, unmeasured_rulers)
        _, floors = score_recordings(validated, replace(scorer, rulers=unmeasured_rulers))
        for ruler_name, floor in floors.items():
            floor.write(paths[ruler_name])
    return [FloorFile.read(path) for path in paths.values()]


def _load_matching_floors(source: Path, scorer: Scorer, fleurs_root: Path | None) -> list[tuple[str, FloorFile]]:
    """Return (ruler name, floor) for each floor of `source` that matches a ruler. Raise `UserError` if none does."""
    if str(source) == "fleurs":
        floors = load_fleurs_floors(scorer, fleurs_root)
    else:
        paths = _list_floor_paths(source / "floors") or [source]
        floors = [FloorFile.read(path) for path in paths]
    matches = []
    mismatches = []
    for ruler in scorer.rulers:
        for floor in floors:
            if mismatch := _describe_mismatch(floor, ruler, scorer.language):
                mismatches.append(mismatch)
            else:
                matches.append((ruler.name, floor))
    if not matches:
        raise UserError(
            f"floor: {source} does not match this run: {min(mismatches, key=len)}. "
            "Measure one with `tailtune evaluate task=floor`."
        )
    return matches


def _load_shipped_floor(ruler: Ruler, language: str) -> FloorFile:
    for path in _list_floor_paths(SHIPPED_FLOOR_DIRECTORY):
        floor = FloorFile.read(path)
        if not _describe_mismatch(floor, ruler, language):
            return floor
    raise UnsupportedLanguageError(
        f"The ruler {ruler.name} has no human floor for language={language}. Set floor=fleurs, or measure one "
        "with `tailtune evaluate task=floor corpus=… corpus.root=…` and pass its run directory as floor=…."
    )


def _list_floor_paths(directory: Path) -> list[Path]:
    """List the Parquet files of `directory`, without hidden ones such as macOS metadata."""
    return sorted(directory.glob("[!.]*.parquet"))


def _describe_mismatch(floor: FloorFile, ruler: Ruler, language: str) -> str:
    """Describe why `floor` does not apply to `ruler` and `language`, or return "" if it does."""
    differences = []
    for field_name, expected in build_floor_identity(ruler, language).items():
        actual = floor.header[field_name]
        if actual == expected:
            continue
        if field_name == "ruler_identity":
            differences.append(
                f"it was measured with the ruler {floor.header['ruler']} ({actual}), not {ruler.name} ({expected})"
            )
        else:
            differences.append(f"its {field_name} is {actual}, not {expected}")
    return "; ".join(differences)
