import shutil
from pathlib import Path

import pytest

from tailtune.errors import UserError
from tailtune.storage.staging import stage_directory

EXPECTED_FILES = {"config.json": "config", "model.pth": "model"}


def write_files(output_directory):
    with stage_directory(output_directory, "the export") as staging_directory:
        for name, content in EXPECTED_FILES.items():
            (staging_directory / name).write_text(content)


def read_files(directory):
    return {str(path.relative_to(directory)): path.read_text() for path in directory.rglob("*") if path.is_file()}


def test_stage_directory_recovers_from_kill_between_moves(tmp_path, monkeypatch):
    replace = Path.replace

    def snapshot_and_replace(source, target):
        if target.name == "model.pth":  # the state that SIGKILL would leave
            shutil.copytree(tmp_path / "complete", tmp_path / "killed")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", snapshot_and_replace)
        write_files(tmp_path / "complete")
    assert (tmp_path / "killed" / "config.json").exists()
    write_files(tmp_path / "killed")
    assert read_files(tmp_path / "killed") == EXPECTED_FILES


def test_stage_directory_keeps_completed_output(tmp_path):
    write_files(tmp_path / "output")
    with pytest.raises(UserError, match="not empty"):
        write_files(tmp_path / "output")
    assert read_files(tmp_path / "output") == EXPECTED_FILES
