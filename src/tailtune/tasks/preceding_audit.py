"""The audit from which a training task takes its letters."""

import inspect
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tailtune.errors import UserError
from tailtune.rulers.base import Ruler
from tailtune.settings import Job, Probe
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.audit import audit_letters
from tailtune.tasks.results import AuditResult, RunResult
from tailtune.tasks.run_loggers import Loggers
from tailtune.tasks.runner import PreparedRun, is_global_rank_zero
from tailtune.tasks.task import PreparedTask
from tailtune.voices.base import Voice

_logger = logging.getLogger(__name__)


def prepare_after_audit[Result: RunResult](
    job: Job,
    voice: Voice,
    rulers: Sequence[Ruler],
    probe: Probe,
    logger: Loggers,
    result_type: type[Result],
    prepare_training: Callable[[Path], PreparedRun[Result]],
) -> PreparedTask[Result]:
    """Return a task that audits `voice` beside `job.run_dir`, and passes that directory to `prepare_training`."""
    audit_directory = Path(f"{job.run_dir.expanduser()}-audit")
    if not is_global_rank_zero(job):
        return prepare_training(audit_directory)
    audit_job = job.model_copy(update={"run_dir": audit_directory, "plan": None})
    prepare_audit = inspect.unwrap(audit_letters)
    audit = prepare_audit(audit_job, voice, rulers, probe, logger=None if logger is None else False)
    return _AuditThenTraining(audit, lambda: prepare_training(audit_directory), result_type)


@dataclass(frozen=True)
class _AuditThenTraining[Result: RunResult]:
    """A training run that can be prepared only once an audit has found its letters."""

    audit: PreparedRun[AuditResult]
    prepare_training: Callable[[], PreparedRun[Result]]
    result_type: type[Result]

    def run(self) -> Result:
        """Run the audit, and then the training."""
        self.audit.run()
        return self.prepare_training().run()

    def preview(self) -> Result:
        """Preview the audit, and the training too if the audit's directory exists."""
        result = self.audit.preview()
        if self.audit.directory.exists():
            return self.prepare_training().preview()
        _logger.info("The letters that fail that audit would then be trained.")
        return self.result_type(result, result.run_dir)


def read_audit_summary(path: Path, job: Job, voice: Voice) -> dict[str, Any]:
    """Return the summary of `intervention.audit`, which must match the job's language and `voice`."""
    summary = RunDirectory(path.expanduser()).read_finished_summary()
    if summary["task"] != "letters" or summary["setup"]["language"] != job.language:
        raise UserError(f"intervention.audit: {path} is not a letter audit in {job.language}.")
    audited_voice = summary["setup"]["voice"]
    if audited_voice["identity"] != voice.identity:
        raise UserError(
            f"intervention.audit: {path} is of another voice ({audited_voice['name']}) than the one to be trained "
            f"({voice.name}). Give both the same voice.source, or list intervention.letters."
        )
    return summary
