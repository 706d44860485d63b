import inspect
from unittest import mock

from tailtune.settings import Job
from tailtune.tasks.task import PreparedTask, define_task


def prepare_example(job: Job, task: mock.Mock) -> PreparedTask[int]:
    return task


run_example = define_task(prepare_example)


def test_task_function_runs_prepared_task(tmp_path):
    task = mock.Mock()
    assert run_example(Job(run_dir=tmp_path), task) is task.run.return_value
    task.preview.assert_not_called()


def test_dry_run_previews_prepared_task(tmp_path):
    task = mock.Mock()
    assert run_example(Job(run_dir=tmp_path, dry_run=True), task) is task.preview.return_value
    task.run.assert_not_called()


def test_task_function_signature_returns_result_type():
    assert inspect.signature(run_example).return_annotation is int
