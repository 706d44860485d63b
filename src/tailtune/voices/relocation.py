"""The search for a run's parent run or pretrained voice, which may have moved from its recorded path."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tailtune.errors import UserError
from tailtune.storage.run_directory import RunDirectory
from tailtune.voices.run_changes import RunChanges, read_changes

_MAX_DEPTH = 4  # path components searched above an anchor, and kept from the end of a recorded path


def make_absolute(path: Path) -> Path:
    """Resolve `path`, except a final symlink to a file: its target has another name and other sibling files."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def find_snapshot_links(path: Path) -> list[Path]:
    """Return the hub cache's symlinks to the blob `path`, or an empty list if `path` is not a blob."""
    blob_directory = next((parent for parent in path.parents[:2] if parent.name == "blobs"), None)
    if blob_directory is None:
        return []
    # A blob belongs to one repository, or is shared by all repositories of the cache.
    root = blob_directory.parent
    entries = [*root.glob("snapshots/**/*"), *root.glob("*/snapshots/**/*")]
    return sorted(entry for entry in entries if entry.is_symlink() and entry.resolve() == path.resolve())


def find_moved_paths(recorded_path: Path, anchors: Sequence[Path]) -> Iterator[Path]:
    """Yield the existing paths that `recorded_path` would have if it was moved together with one of `anchors`."""
    for anchor in anchors:
        for directory in [anchor, *anchor.parents[:_MAX_DEPTH]]:
            for depth in range(1, min(_MAX_DEPTH + 1, len(recorded_path.parts))):
                if (candidate := directory.joinpath(*recorded_path.parts[-depth:])).exists():
                    yield candidate


def find_parent_run(child: RunChanges, source: str | Path | None) -> RunChanges:
    """Find the run that `child` started from by its identity: at its recorded path, at `source`, or near either."""
    recorded_path = Path(child.header["origin"]["source"])
    anchors = _list_anchors(child, source)
    candidates = [recorded_path, *anchors, *find_moved_paths(recorded_path, anchors)]
    if source:
        candidates += [sibling for path in [*anchors, recorded_path] for sibling in sorted(path.parent.glob("*"))]
    for candidate in dict.fromkeys(candidates):
        with suppress(UserError, OSError):
            parent = read_changes(candidate)
            if parent.identity == child.header["identity"]:
                return parent
    raise UserError(
        f"The run in {child.run_directory} started from the run in {recorded_path}, which has moved or changed. "
        "Give its new path with `tailtune export --source`. If the original voice has moved too, give the voice's "
        f"path instead, and put that run in {child.run_directory.resolve().parent}."
    )


def list_voice_sources(changes: RunChanges, source: str | Path | None) -> list[str | Path]:
    """Return the `source` arguments that may load the pretrained voice of `changes`, most likely first."""
    if source and not RunDirectory(Path(source).expanduser()).exists():
        return [*find_snapshot_links(Path(source))] or [source]
    recorded_source = changes.header["origin"]["source"]
    recorded_path = Path(recorded_source)
    if not recorded_path.is_absolute():
        return [recorded_source]  # a model name
    paths = [recorded_path] if recorded_path.exists() else []
    paths += find_moved_paths(recorded_path, _list_anchors(changes, source))
    # Version 0.1.0 recorded the blob that a file in the hub cache links to.
    return [link for path in dict.fromkeys(paths) for link in find_snapshot_links(path) or [path]]


def _list_anchors(changes: RunChanges, source: str | Path | None) -> list[Path]:
    """Return the paths near which moved files are searched for: none unless the user gave `source`."""
    return [make_absolute(Path(source).expanduser()), changes.run_directory.resolve()] if source else []
