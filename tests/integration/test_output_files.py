"""Commands replace only files that they wrote, and can be repeated after an interruption at any write."""

import csv
import errno
import resource
import shutil
from codecs import BOM_UTF8
from itertools import count, cycle
from pathlib import Path

import pytest

from helpers import upstream
from helpers.synthetic_runs import STORED_DIRECTORY, copy_run
from tailtune.cli.main import main
from tailtune.voices.load import load_voice
from tailtune.voices.run_changes import save_changes


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def run_with_failing_write(arguments, write_number, error, monkeypatch):
    """Raise `error` instead of the `write_number`-th rename. Return whether the command reached that rename."""
    replace = Path.replace
    counter = count(1)

    def replace_or_fail(source, target):
        if next(counter) == write_number:
            raise error
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_or_fail)
        try:
            main(arguments)
        except SystemExit:
            assert next(counter) > write_number, "the command failed before the injected error"
            return True
    return False


@pytest.fixture(scope="module")
def reported_run(tmp_path_factory):
    run = copy_run("e2", tmp_path_factory.mktemp("reported") / "run")
    main(["report", str(run.path)])
    return run.path


@pytest.fixture
def stub_savefig(monkeypatch):
    """Replace rendering with bytes that differ at every call, as a PDF's creation date does."""
    counter = count()
    monkeypatch.setattr(
        "matplotlib.figure.Figure.savefig", lambda _, file, **options: file.write(b"figure %d" % next(counter))
    )


@pytest.mark.parametrize("name", ["report.html", "curves.png", "report/arms.csv", "report/arms.tex", "report/gaps.pdf"])
@pytest.mark.parametrize("has_report", [False, True])
def test_report_keeps_user_file(name, has_report, reported_run, stub_savefig, tmp_path, capsys):
    run_directory = shutil.copytree(reported_run if has_report else STORED_DIRECTORY / "e2", tmp_path / "run")
    (run_directory / "report").mkdir(exist_ok=True)
    (run_directory / name).write_text("user content")
    expected_files = read_files(run_directory)
    with pytest.raises(SystemExit, match="1"):
        main(["report", str(run_directory)])
    assert name in capsys.readouterr().err
    assert read_files(run_directory) == expected_files


@pytest.mark.slow
def test_report_replaces_report_without_manifest(reported_run, tmp_path):
    run_directory = shutil.copytree(reported_run, tmp_path / "renamed")
    for path in run_directory.glob("report/.*"):
        path.unlink()
    for path in run_directory.glob("report/*.csv"):  # version 0.1.0 wrote a byte order mark and no manifest
        path.write_bytes(BOM_UTF8 + path.read_bytes())
    main(["report", str(run_directory)])
    assert "<h1>renamed</h1>" in (run_directory / "report.html").read_text()
    with (run_directory / "report" / "arms.csv").open(encoding="utf-8") as file:
        assert next(csv.DictReader(file))["utterances"] == "8"


def test_report_is_repeatable_after_interruption_at_any_write(stub_savefig, tmp_path, monkeypatch):
    run = copy_run("e2", tmp_path / "run")
    write_number = 1
    while run_with_failing_write(["report", str(run.path)], write_number, KeyboardInterrupt, monkeypatch):
        write_number += 1
    assert write_number > 10
    assert (run.path / "report.html").exists()


def test_listening_score_keeps_user_file_and_replaces_previous_scores(tmp_path, capsys):
    key_path = shutil.copy(STORED_DIRECTORY / "key.json", tmp_path)
    arguments = ["listening", "score", key_path, str(STORED_DIRECTORY / "answers.csv")]
    scores_path = tmp_path / "key-scores.csv"
    scores_path.write_text("listener,grade\nmine,1\n")
    with pytest.raises(SystemExit, match="1"):
        main(arguments)
    assert "key-scores.csv" in capsys.readouterr().err
    assert scores_path.read_text() == "listener,grade\nmine,1\n"
    scores_path.unlink()
    main(arguments)
    scores_path.write_bytes(BOM_UTF8 + scores_path.read_bytes())
    main(arguments)
    assert scores_path.read_bytes().startswith(b"listener,item,")


@pytest.mark.parametrize(
    "voice_format",
    ["piper_checkpoint", "f5", *(pytest.param(name, marks=pytest.mark.slow) for name in ["mms", "coqui"])],
)
def test_export_is_repeatable_after_failure_at_any_write(voice_format, tmp_path, monkeypatch, capsys):
    (tmp_path / "source").mkdir()
    save_voice = getattr(upstream, f"save_{voice_format}")
    voice = load_voice(**save_voice(tmp_path / "source"))
    run = copy_run("e2", tmp_path / "run")
    save_changes(run.final_weights_path, voice, ["m"], {})
    output_directory = tmp_path / "export"
    arguments = ["export", str(run.path), str(output_directory)]

    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, hard_limit))  # the weights fail to write, as on a full disk
    try:
        with pytest.raises(SystemExit, match="1"):
            main(arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
    assert "repeat the command" in capsys.readouterr().err

    errors = cycle([OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
    write_number = 1
    while run_with_failing_write(arguments, write_number, next(errors), monkeypatch):
        write_number += 1
    assert write_number > 2
    voice.export(tmp_path / "expected")
    assert read_files(output_directory).keys() == read_files(tmp_path / "expected").keys()


def test_items_csv_has_no_byte_order_mark_and_accepts_list_with_one(tmp_path):
    arguments = ["evaluate", "task=items", "probe.screening_words=1", f"run_dir={tmp_path}"]
    main(arguments)
    path = tmp_path / "items.csv"
    with path.open(encoding="utf-8") as file:
        assert csv.DictReader(file).fieldnames == ["id", "text", "take"]
    expected_content = path.read_bytes()
    path.write_bytes(BOM_UTF8 + expected_content)
    main(arguments)
    assert path.read_bytes() == expected_content
