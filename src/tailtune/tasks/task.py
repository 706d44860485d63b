"""The two phases of every task: preparing it, and then running or previewing it."""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Concatenate, Protocol, get_args

from tailtune.settings import Job
from tailtune.storage.hub import disable_downloads


class PreparedTask[Result](Protocol):
    """A task whose settings and data are validated. Preparing one writes nothing but the cache."""

    def run(self) -> Result:
        """Execute the task, or return its result if it is finished already."""

    def preview(self) -> Result:
        """Print what `run` would do."""


def run_task[Result](
    job: Job, prepare: Callable[[], PreparedTask[Result]], run_context: AbstractContextManager[None] | None = None
) -> Result:
    """Prepare and run a task within `run_context`. With `job.dry_run`, preview it, and list its downloads."""
    if not job.dry_run:
        with run_context or nullcontext():
            return prepare().run()
    pending_downloads: list[str] = []
    with disable_downloads(pending_downloads):
        result = prepare().preview()
    print(f"To download: {', '.join(dict.fromkeys(pending_downloads)) or 'no ruler, recogniser or corpus'}.")
    return result


def define_task[**Arguments, Result](
    prepare: Callable[Concatenate[Job, Arguments], PreparedTask[Result]],
) -> Callable[Concatenate[Job, Arguments], Result]:
    """Turn a function that prepares a task into one that runs it. The original stays available as `__wrapped__`."""

    @functools.wraps(prepare)
    def prepare_and_run(job: Job, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return run_task(job, functools.partial(prepare, job, *args, **kwargs))

    signature = inspect.signature(prepare)
    (result_type,) = get_args(signature.return_annotation) or [signature.empty]
    vars(prepare_and_run)["__signature__"] = signature.replace(return_annotation=result_type)
    return prepare_and_run
