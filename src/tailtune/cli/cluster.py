"""Failure reports for the jobs that submitit runs in other processes."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import submitit
from hydra.core.utils import JobReturn, JobStatus
from submitit.core.utils import UncompletedJobError

from tailtune.errors import JobFailedError

logger = logging.getLogger(__name__)


@contextmanager
def report_remote_failures() -> Iterator[None]:
    """Log the cause and log path of each failed job, and keep waiting for the other jobs.

    Hydra's launcher calls `Job.results` on each job in turn, and has no hook for a job that ends without a result.
    """
    get_results = submitit.Job.results

    def get_reported_results(job: Any) -> list[JobReturn]:
        try:
            results = get_results(job)
            _ = results[0].return_value  # raises the job's exception, if any
            return results
        except JobFailedError as error:
            failure = error
        except UncompletedJobError:
            failure = JobFailedError(f"Job {job.job_id} ended without a result: it was killed or timed out.")
        logger.error(f"{failure}\nJob log: {job.paths.stderr}")
        return [JobReturn(status=JobStatus.FAILED, _return_value=failure)]

    submitit.Job.results = get_reported_results  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        submitit.Job.results = get_results  # type: ignore[method-assign]
