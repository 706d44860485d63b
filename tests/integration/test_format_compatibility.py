"""Each file format is readable as its first release wrote it. The files in `stored/1/` are never regenerated."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest

from helpers.checkpoints import load_checkpoint
from helpers.synthetic_runs import STORED_DIRECTORY
from tailtune.audio.batch import AudioBatch
from tailtune.cli.main import main
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.reporting.report import report
from tailtune.rulers.head import HeadRuler
from tailtune.storage.floor import FloorFile
from tailtune.storage.plan import read_log
from tailtune.storage.run_directory import RunDirectory
from tailtune.storage.tables import write_table
from tailtune.storage.tensors import read_tensors, write_tensors
from tailtune.tasks.listening import score_answers
from tailtune.training.data import BatchSource
from tailtune.voices.load import load_run

NEW_SYMBOL = "\ue000"
INTERRUPTED_RUN_OVERRIDES = """
    intervention.letters=[m] intervention.counts=[8] corpus.utterances=8 corpus.words=3 logger=none
    recipe.updates=4 recipe.batch_size=2 recipe.schedule=linear trainer.precision=fp32
    probe.selection_words=1 probe.reserve_words=1 probe.every=2 trainer.accelerator=cpu
"""


@pytest.fixture
def format_1_directory(tmp_path):
    return shutil.copytree(STORED_DIRECTORY, tmp_path / "format-1")


def test_report_on_training_run_matches_its_summary(format_1_directory):
    run = RunDirectory(format_1_directory / "e2")
    (arm_row,) = report(run.path)[0].tables[0].rows
    assert arm_row["plain"] == run.read_summary()["arms"]["8"]["plain_accuracy"] > 0


def test_voice_of_training_run_has_rows_of_its_last_checkpoint(format_1_directory):
    run = RunDirectory(format_1_directory / "e2")
    arrays, header = read_tensors(run.checkpoint_path, "checkpoint", 1)
    assert header["update"] == run.read_curves().index.max() == 4
    np.testing.assert_array_equal(load_run(str(run.path)).get_rows([NEW_SYMBOL]), arrays["weight/rows"])


@pytest.mark.slow
def test_interrupted_run_resumes_to_weights_of_uninterrupted_run(format_1_directory, cache_dir, monkeypatch):
    """`e2-unbroken.safetensors` has the first release's result for the same command without the interruption."""
    run = RunDirectory(format_1_directory / "e2-interrupted")
    batch_indices = []
    build_batch = BatchSource.build_batch

    def record_and_build_batch(self, index, **kwargs):
        batch_indices.append(index)
        return build_batch(self, index, **kwargs)

    monkeypatch.setattr(BatchSource, "build_batch", record_and_build_batch)
    main(["train", *INTERRUPTED_RUN_OVERRIDES.split(), f"run_dir={run.path}", f"cache_dir={cache_dir}"])
    expected_arrays, _ = read_tensors(format_1_directory / "e2-unbroken.safetensors", "checkpoint", 1)
    np.testing.assert_allclose(load_run(run.path).get_rows([NEW_SYMBOL]), expected_arrays["rows"], atol=1e-4)
    assert batch_indices == [2, 3]
    assert list(run.read_curves().index) == [0, 1, 2, 3, 4]


def test_load_run_rejects_weights_trained_with_another_g2p_version(format_1_directory, monkeypatch):
    monkeypatch.setattr("tailtune.voices.phonemes.get_g2p_version", lambda: "espeak-ng 1.53")
    with pytest.raises(UserError, match="text front end or G2P"):
        load_run(format_1_directory / "e2")


def test_report_on_verifier_run_matches_its_summary(format_1_directory):
    run = RunDirectory(format_1_directory / "words")
    all_bands_row = report(run.path)[0].tables[0].rows[-1]
    assert all_bands_row["adjudicated"].value == run.read_summary()["rules"]["any"]["adjudicated"] > 0


def test_listening_key_scores_answers(format_1_directory):
    scores = score_answers(format_1_directory / "key.json", [format_1_directory / "answers.csv"])
    assert set(scores["heard"]) == {True}


def test_floor_file_counts_match_its_header(format_1_directory):
    floor = FloorFile.read(format_1_directory / "e2" / "floors" / "wav2vec2.parquet")
    assert floor.counts["tokens"].sum() == floor.header["tokens"] == 78_455


def test_ruler_head_recognizes_phones(format_1_directory):
    silence = AudioBatch.from_clips([np.zeros(1600, np.float32)], 16000)
    (hypothesis,) = HeadRuler(format_1_directory / "head.safetensors").recognize_batch(silence, CPU_FP32)
    assert hypothesis.phones == ("m",)  # the head's only non-zero parameter is the bias of this phone


def test_plan_log_lists_its_entries(format_1_directory):
    assert [entry["reason"] for entry in read_log(format_1_directory / "plan.txt")] == ["", "a second seed"]


@pytest.mark.parametrize(
    ("relative_path", "file_kind", "read_file"),
    [
        ("e2/summary.json", "run directory", lambda path: report(path.parent)),
        ("e2/tokens.parquet", "token table", lambda path: report(path.parent)),
        ("e2/floors/wav2vec2.parquet", "floor", FloorFile.read),
        ("e2/checkpoints/last.safetensors", "checkpoint", load_checkpoint),
        ("e2/checkpoints/kept.safetensors", "checkpoint", lambda path: load_run(path.parents[1])),
        ("head.safetensors", "ruler head", HeadRuler),
        ("plan.txt.log", "plan log", lambda path: read_log(path.with_suffix(""))),
        ("key.json", "listening key", lambda path: score_answers(path, [])),
    ],
)
def test_newer_format_is_rejected_with_file_kind_and_version(relative_path, file_kind, read_file, format_1_directory):
    path = format_1_directory / relative_path
    header = {"format": 99}
    if path.suffix == ".parquet":
        write_table(path, pq.read_table(path).to_pandas(), header)
    elif path.suffix == ".safetensors":
        arrays, _ = read_tensors(path, file_kind, 1)
        write_tensors(path, arrays, header)
    else:
        path.write_text(json.dumps(header))
    with pytest.raises(UserError, match=f"is a {file_kind} of format 99"):
        read_file(path)
