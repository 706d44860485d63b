"""A checksummed bundle of a run or a sweep, for publication."""

import hashlib
import tempfile
import zipfile
from pathlib import Path

import yaml

from tailtune.errors import UserError
from tailtune.reporting.privacy import Anonymizer, has_public_probe_words
from tailtune.reporting.report import load_runs
from tailtune.reporting.sections import FinishedRun
from tailtune.reporting.tables import format_spreadsheet_csv
from tailtune.storage.files import read_text, write_atomically, write_text
from tailtune.storage.floor import FloorFile
from tailtune.storage.run_directory import RunDirectory

_PROBE_COLUMNS = ["split", "letter", "word", "position", "frame", "text", "expected", "take", "seed"]


def write_bundle(directory: Path | str, path: Path | str) -> None:
    """Zip the probes, seeds, scores and floors of the finished runs. `tailtune report` works on the unzipped files.

    The bundle has no weights, and no audio, since any voice may be a person's or a clone of one. `Anonymizer`
    removes paths, speaker names and transcripts.
    """
    directory = Path(directory).expanduser()
    path = Path(path).expanduser()
    if path.exists():
        raise UserError(f"The bundle path {path} already exists. Pass another path to --bundle.")
    runs = [run for run in load_runs(directory) if run.is_finished]
    anonymizer = Anonymizer()
    names = [run.name for run in runs]
    if not all(map(anonymizer.is_public_label, names)):
        # Rename every run, so that the report lists them in the same order.
        digit_count = len(str(len(runs)))
        names = [f"run-{number:0{digit_count}d}" for number in range(1, len(runs) + 1)]
    with tempfile.TemporaryDirectory() as temporary_directory:
        for run, name in zip(runs, names, strict=True):
            _copy_anonymized_run(run, RunDirectory(Path(temporary_directory, name)), anonymizer)
        _write_zip(Path(temporary_directory), path)


def _copy_anonymized_run(run: FinishedRun, target: RunDirectory, anonymizer: Anonymizer) -> None:
    target.write_summary(anonymizer.anonymize_summary(run.summary))
    has_probes = "split" in run.all_tokens
    tokens = anonymizer.anonymize_tokens(run.all_tokens, has_probes and _uses_public_probe_words(run))
    target.write_tokens(tokens)
    if has_probes:
        write_text(target.path / "probes.csv", format_spreadsheet_csv(tokens[_PROBE_COLUMNS].drop_duplicates()))
    if "watch" in run.setup:
        target.write_word_tokens(anonymizer.anonymize_tokens(run.directory.read_word_tokens()))
    if (run.directory.path / "curves.csv").exists():
        target.write_curves(run.directory.read_curves().rename(columns=anonymizer.anonymize_metric_name))
    if "rulers" in run.setup:  # the word verifier has no floors
        _copy_anonymized_floors(run, target, anonymizer)


def _copy_anonymized_floors(run: FinishedRun, target: RunDirectory, anonymizer: Anonymizer) -> None:
    for ruler in run.rulers:
        floor = run.directory.read_floor(ruler)
        anonymized_floor = FloorFile(floor.counts, anonymizer.anonymize_summary(floor.header))
        anonymized_floor.write(target.get_floor_path(anonymizer.anonymize_name(ruler)))


def _uses_public_probe_words(run: FinishedRun) -> bool:
    config_path = run.directory.path / "config.yaml"
    config = yaml.safe_load(read_text(config_path)) if config_path.exists() else {}
    return has_public_probe_words(run.all_tokens["text"].unique(), run.setup["language"], config)


def _write_zip(directory: Path, path: Path) -> None:
    """Zip the files below `directory` to `path`, with a `SHA256SUMS` member."""
    checksum_lines = []
    with write_atomically(path) as temporary_path, zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED) as bundle:
        for file in sorted(entry for entry in directory.rglob("*") if entry.is_file()):
            member = file.relative_to(directory).as_posix()
            content = file.read_bytes()
            bundle.writestr(member, content)
            checksum_lines.append(f"{hashlib.sha256(content).hexdigest()}  {member}\n")
        bundle.writestr("SHA256SUMS", "".join(checksum_lines))
