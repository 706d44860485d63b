"""A directory of recordings, each beside a transcript with the same stem: `001.wav` and `001.txt` or `001.lab`."""

import mimetypes
import unicodedata
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

from tailtune.corpora.base import AUDIO_SUFFIXES, Corpus, Utterance, require_existing_root
from tailtune.corpora.finder import report_ambiguous_audio
from tailtune.corpora.problems import Problem
from tailtune.errors import UserError
from tailtune.storage.files import read_text

_TRANSCRIPT_SUFFIXES = (".txt", ".lab")
# Suffixes that have no registered media type and are never recordings.
_SIDECAR_SUFFIXES = ("", *_TRANSCRIPT_SUFFIXES, ".textgrid", ".bak", ".log", ".jsonl", ".npy", ".npz", ".pt")


def read_folder(root: Path | str | None, skip_bad: bool = False) -> Corpus:
    """Read the corpus at `root`, where each subdirectory is a speaker. Transcripts with no recording are ignored."""
    directory = require_existing_root(root)
    entries = list(_walk_files(directory)) if directory.is_dir() else []
    problems = [entry for entry in entries if isinstance(entry, Problem)]
    paths_by_id = defaultdict(list)
    for path in sorted(entry for entry in entries if isinstance(entry, Path)):
        utterance_id = unicodedata.normalize("NFC", path.relative_to(directory).with_suffix("").as_posix())
        paths_by_id[utterance_id].append(path)

    groups = []
    for utterance_id, paths in paths_by_id.items():
        transcripts = [path for path in paths if path.suffix.lower() in _TRANSCRIPT_SUFFIXES]
        recordings = [path for path in paths if path.suffix.lower() in AUDIO_SUFFIXES]
        if transcripts and not recordings:
            recordings = list(filter(_may_be_recording, paths))
        if recordings:
            groups.append((recordings, transcripts, utterance_id))
    if not problems and not any(transcripts for _, transcripts, _ in groups):
        raise UserError(
            f"corpus.root: {directory} has no recording beside a .txt or .lab file of its name. "
            "For one file of transcripts, use corpus=ljspeech or corpus=table."
        )
    rows = [_create_utterance(*group) for group in sorted(groups)]
    return Corpus.of(directory.resolve().name, [*problems, *rows], skip_bad)


def _walk_files(root: Path) -> Iterator[Path | Problem]:
    """Yield the non-hidden files below `root`, following symlinks and visiting each directory once."""
    visited = set(root.resolve().parents)
    pending = deque([root])
    while pending:
        directory = pending.popleft()
        if (real_path := directory.resolve()) in visited:
            continue
        visited.add(real_path)
        try:
            paths = sorted(path for path in directory.iterdir() if not path.name.startswith("."))
        except OSError as error:
            yield Problem(str(directory), f"cannot list this directory ({error.strerror})", "Unreadable directory")
            continue
        for path in paths:
            if path.info.is_dir(follow_symlinks=False):
                pending.appendleft(path)
            elif path.info.is_dir():  # symlinks come last, so that an alias does not rename a speaker
                pending.append(path)
            elif path.info.exists():
                yield path
            else:
                yield Problem(str(path), f"the symlink target {path.readlink()} does not exist", "Broken symlink")


def _may_be_recording(path: Path) -> bool:
    """Return whether a file with an unlisted suffix goes to the decoder, which reports it if it is not audio."""
    media_type, _ = mimetypes.guess_file_type(path)
    if media_type and not media_type.startswith(("audio/", "video/", "application/octet-stream")):
        return False
    return path.suffix.lower() not in _SIDECAR_SUFFIXES


def _create_utterance(recordings: list[Path], transcripts: list[Path], utterance_id: str) -> Utterance | Problem:
    origin = str(recordings[0])
    if len(recordings) > 1:
        return report_ambiguous_audio(origin, recordings)
    if len(transcripts) != 1:
        message = f"it has {len(transcripts)} transcripts (.txt or .lab), and needs one"
        return Problem(origin, message, "Ambiguous transcript" if transcripts else "Missing transcript")
    try:
        text = read_text(transcripts[0])
    except UserError as error:
        return Problem(origin, str(error), "Unreadable transcript")
    speaker = utterance_id.partition("/")[0] if "/" in utterance_id else ""
    return Utterance(utterance_id, text, recordings[0], speaker, str(transcripts[0]))
