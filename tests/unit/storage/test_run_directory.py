import pytest

from tailtune.errors import UserError
from tailtune.storage.run_directory import RunDirectory, find_runs


def test_lock_rejects_second_writer(tmp_path):
    with (
        RunDirectory(tmp_path).lock(),
        pytest.raises(UserError, match="another command"),
        RunDirectory(tmp_path).lock(),
    ):
        pass


def test_find_runs_searches_recursively_and_skips_hidden_directories(tmp_path):
    for name in ["sweep/b", "sweep/a", "single", "single/nested", ".hidden"]:
        RunDirectory(tmp_path / name).write_summary({})
    run_names = [run.path.relative_to(tmp_path).as_posix() for run in find_runs(tmp_path)]
    assert run_names == ["single", "sweep/a", "sweep/b"]
