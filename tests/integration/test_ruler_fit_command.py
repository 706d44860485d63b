"""From `tailtune ruler fit` on real speech to a human baseline and an audit with the fitted phone recognizer."""

import pytest

from helpers.commands import read_summary, run_failing_command
from tailtune.cli.main import main

pytestmark = pytest.mark.slow

TRAINING_UTTERANCE_COUNT = 40


@pytest.fixture(scope="module")
def corpus_directory(data):
    return data / "speech" / "LJSpeech-1.1"


@pytest.fixture(scope="module")
def splits_directory(corpus_directory, tmp_path_factory):
    """Return a directory with the corpus divided into `train/` and `test/`."""
    directory = tmp_path_factory.mktemp("splits")
    rows = (corpus_directory / "metadata.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    rows_by_split = {"train": rows[:TRAINING_UTTERANCE_COUNT], "test": rows[TRAINING_UTTERANCE_COUNT:]}
    for split, split_rows in rows_by_split.items():
        (directory / split).mkdir()
        (directory / split / "wavs").symlink_to(corpus_directory / "wavs")
        (directory / split / "metadata.csv").write_text("".join(split_rows), encoding="utf-8")
    return directory


@pytest.fixture(scope="module")
def evaluate_command(splits_directory, cache_dir):
    """Fit a head on the training split, and return an `evaluate` command that uses it."""
    head_path = splits_directory / "head.safetensors"
    options = "--corpus ljspeech --encoder openai/whisper-base --layers 6 --hidden 64 --epochs 40"
    main(["ruler", "fit", str(splits_directory / "train"), str(head_path), *options.split()])
    return ["evaluate", "ruler=head", f"ruler.head.source={head_path}", "logger=none", f"cache_dir={cache_dir}"]


@pytest.fixture(scope="module")
def floor_directory(evaluate_command, splits_directory):
    directory = splits_directory / "floor"
    corpus_overrides = ["corpus=ljspeech", f"corpus.root={splits_directory / 'test'}"]
    main([*evaluate_command, "task=floor", *corpus_overrides, f"run_dir={directory}"])
    return directory


@pytest.fixture
def audit_command(evaluate_command, floor_directory, tmp_path):
    return [*evaluate_command, "probe.screening_words=1", f"probe.word_list={floor_directory}", f"run_dir={tmp_path}"]


def test_fitted_ruler_recognizes_held_out_speech(floor_directory):
    summary = read_summary(floor_directory)
    assert summary["phone_error_rate"] < 0.45
    assert summary["tokens"] > 600


def test_floor_rejects_corpus_that_includes_the_training_split(evaluate_command, corpus_directory, tmp_path, capsys):
    corpus_overrides = ["corpus=ljspeech", f"corpus.root={corpus_directory}"]
    errors = run_failing_command([*evaluate_command, "task=floor", *corpus_overrides, f"run_dir={tmp_path}"], capsys)
    assert "was fitted on" in errors


def test_audit_rejects_shipped_floors_of_other_rulers(audit_command, capsys):
    assert "task=floor" in run_failing_command(audit_command, capsys)


def test_audit_scores_cells_with_fitted_ruler_and_its_floor(audit_command, floor_directory, tmp_path):
    main([*audit_command, f"floor={floor_directory}"])
    assert read_summary(tmp_path)["cells"] > 30
