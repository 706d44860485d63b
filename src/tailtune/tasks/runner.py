"""The lifecycle of a run directory, which all tasks share: identity, lock, resuming, report and status."""

import logging
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import yaml

from tailtune.errors import UserError, describe_error
from tailtune.progress import log_to_file
from tailtune.reporting.report import build_sections, print_sections, write_report
from tailtune.reporting.sections import FinishedRun
from tailtune.settings import Job
from tailtune.storage.files import write_text
from tailtune.storage.floor import FloorFile
from tailtune.storage.hub import DownloadDisabledError
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.dry_run import DryRunReport
from tailtune.tasks.plan import PlanRecord, check_run, merge_plan_records
from tailtune.tasks.results import RunResult, TrainingResult
from tailtune.tasks.run_loggers import Loggers, RunLoggers
from tailtune.trees import convert_to_json, merge_trees

logger = logging.getLogger(__name__)

type Summary = dict[str, Any]
_LIBRARIES = ("tailtune", "torch", "lightning", "transformers", "coqui-tts", "phonemizer", "piper-tts", "wordfreq")


def is_global_rank_zero(job: Job) -> bool:
    """Return False in the other processes of `trainer.strategy=ddp` or of other nodes, which only train and probe."""
    rank_variables = ["LOCAL_RANK"]
    if job.trainer.lightning_flags.get("num_nodes", 1) > 1:
        rank_variables += ["NODE_RANK", "GROUP_RANK", "RANK", "SLURM_PROCID"]
    return all(os.environ.get(name, "0") == "0" for name in rank_variables)


def merge_ruler_results(results: Mapping[str, Summary]) -> Summary:
    """Put the first ruler's metrics at the top level, and the others under `other_rulers`."""
    first_ruler, *other_rulers = results
    return {**results[first_ruler], "other_rulers": {name: results[name] for name in other_rulers}}


@dataclass(frozen=True, kw_only=True)
class PreparedRun[Result: RunResult]:
    """A task that writes a run directory. Fields that may need a download are callables, so a preview can skip them."""

    job: Job
    task: str
    result_type: type[Result]
    report: DryRunReport
    build_setup: Callable[[], Summary]  # every input of the result; a directory with another setup is rejected
    execute: Callable[[RunDirectory, RunLoggers], Summary]
    models: Sequence[Any] = ()  # their `load` is called before anything is written
    get_floors: Callable[[], Mapping[str, FloorFile]] = dict
    validate_inputs: Callable[[], object] = lambda: None  # may write files, so a preview skips it
    config: Mapping[str, Any] | None = None  # as Hydra composed it
    resolved_config: Mapping[str, Any] = field(default_factory=dict)  # defaults that `config` does not state
    loggers: Loggers = None

    @property
    def directory(self) -> RunDirectory:
        """The directory that `job.run_dir` names."""
        return RunDirectory(self.job.run_dir.expanduser())

    def preview(self) -> Result:
        """Print what `run` would do, without downloading anything or writing the directory."""
        for model in self.models:
            with suppress(DownloadDisabledError):
                model.load()
        try:
            setup = self._build_full_setup()
        except DownloadDisabledError:
            setup = {}
        previous_summary = self.directory.load_matching_summary(setup) if setup else None
        plan = self._check_plan(setup)
        state = f"holds this run, {previous_summary['status']}" if previous_summary else "would be written"
        departures = [f" Against the plan, {departure}." for departure in (plan["departures"] if plan else ())]
        logger.info(f"Dry run. {self.directory.path} {state}.{''.join(departures)}")
        summary = {"status": "dry run", "setup": setup, "letters": self.report.show()}
        return self.result_type(convert_to_json(summary), self.directory.path)

    def run(self) -> Result:
        """Execute the task in its directory, unless it is finished there already."""
        directory = self.directory
        if not is_global_rank_zero(self.job):
            self.execute(directory, RunLoggers(Job(run_dir=directory.path), False, {}, self.task, ""))
            return self.result_type({"status": "worker"}, directory.path)
        self.validate_inputs()
        setup = self._build_full_setup()
        plan = self._check_plan(setup)
        previous_summary = directory.load_matching_summary(setup)  # reject a foreign directory before locking
        if not _is_finished(previous_summary):
            for model in self.models:
                model.load()
        with directory.lock():
            previous_summary = directory.load_matching_summary(setup)
            if previous_summary and _is_finished(previous_summary):
                logger.info(f"{directory.path} is finished already, and is left as it is.")
                print_sections(directory.path, build_sections([FinishedRun(".", directory, previous_summary)]))
            else:
                self._start_or_resume(setup, plan, previous_summary)
        return self.result_type(directory.read_summary(), directory.path)

    def _build_full_setup(self) -> Summary:
        return convert_to_json({"task": self.task, "seed": self.job.seed, **self.build_setup()})

    def _build_config(self, setup: Summary) -> Summary:
        """Return the content of `config.yaml`. A call from Python has no `config`, so its job and setup are used."""
        return merge_trees(
            convert_to_json(self.config or {**self.job.model_dump(), **setup}), convert_to_json(self.resolved_config)
        )

    def _check_plan(self, setup: Summary) -> PlanRecord | None:
        return check_run(self.job.plan.expanduser(), self._build_config(setup), setup) if self.job.plan else None

    def _start_or_resume(self, setup: Summary, plan: PlanRecord | None, previous_summary: Summary | None) -> None:
        """Execute the task, and record its status in `summary.json` even if it fails or is interrupted."""
        directory = self.directory
        summary: dict[str, Any] = {
            "status": "running",
            "task": self.task,
            "setup": setup,
            "versions": {name: version(name) for name in _LIBRARIES} | {"g2p": setup["g2p"]},
            "plan": merge_plan_records(previous_summary["plan"], plan) if previous_summary else plan,
            "wandb_id": previous_summary["wandb_id"] if previous_summary else os.urandom(6).hex(),
        }
        directory.write_summary(summary)
        with log_to_file(directory.log_path):
            logger.info(f"{'Resuming' if previous_summary else 'Writing to'} {directory.path}")
            run_loggers = RunLoggers(self.job, self.loggers, self._build_config(setup), self.task, summary["wandb_id"])
            try:
                self._execute_and_report(summary, run_loggers)
            except BaseException as error:
                status = "failed" if isinstance(error, Exception) else "interrupted"
                is_defect = status == "failed" and not isinstance(error, UserError | OSError)
                logger.error(
                    f"The run is {status}. {describe_error(error)}", exc_info=is_defect, extra={"file_only": True}
                )
                run_loggers.close(failed=True)
                directory.write_summary({**summary, "status": status, "error": str(error)})
                raise
            run_loggers.close(failed=False)

    def _execute_and_report(self, summary: Summary, run_loggers: RunLoggers) -> None:
        """Write the config, floors, results and report. The finished summary is written last."""
        directory = self.directory
        start_time = time.perf_counter()
        config = self._build_config(summary["setup"])
        write_text(directory.path / "config.yaml", yaml.safe_dump(config, allow_unicode=True, sort_keys=False))
        for name, floor in self.get_floors().items():
            floor.write(directory.get_floor_path(name))
        results = convert_to_json(self.execute(directory, run_loggers))
        results["seconds"] = {**results.get("seconds", {}), "last_attempt": time.perf_counter() - start_time}
        summary = {**summary, **results, "status": "finished"}
        sections = write_report(directory.path, [FinishedRun(".", directory, summary)])
        tables = {table.name: table.to_dataframe() for table in sections[0].tables}
        run_loggers.log_results(results, tables, has_curves=issubclass(self.result_type, TrainingResult))
        directory.write_summary(summary)
        print_sections(directory.path, sections)


def _is_finished(summary: Summary | None) -> bool:
    return summary is not None and summary["status"] == "finished"
