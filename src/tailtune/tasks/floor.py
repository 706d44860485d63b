"""Measure human baselines (floors): score a corpus of recordings with the scorer that the probes use."""

from collections.abc import Mapping, Sequence
from typing import Any

from tailtune.corpora.base import Corpus
from tailtune.corpora.validation import validate_corpus
from tailtune.errors import UserError
from tailtune.probing.floor_measurement import score_recordings
from tailtune.probing.floor_validation import require_unseen_recordings
from tailtune.rulers.base import Ruler
from tailtune.settings import Job
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.dry_run import DryRunReport
from tailtune.tasks.evaluation_context import create_scorer
from tailtune.tasks.results import FloorResult
from tailtune.tasks.run_loggers import Loggers
from tailtune.tasks.runner import PreparedRun, Summary, merge_ruler_results
from tailtune.tasks.task import PreparedTask, define_task


@define_task
def measure_floor(
    job: Job,
    corpus: Corpus,
    rulers: Sequence[Ruler],
    config: Mapping[str, Any] | None = None,
    logger: Loggers = None,
) -> PreparedTask[FloorResult]:
    """Measure each ruler's floor on `corpus`. The run directory is then a valid value of `floor`.

    Recognition results are cached, so a repeated run is fast.
    """
    if not isinstance(corpus, Corpus):
        raise UserError("A floor needs human recordings. Choose a corpus other than self_spoken.")
    scorer = create_scorer(job, rulers)
    validated = validate_corpus(corpus, scorer.cache, job.language)
    require_unseen_recordings(validated.corpus, rulers)

    def execute(directory: RunDirectory, _: object) -> Summary:
        tokens, floors = score_recordings(validated, scorer)
        directory.write_tokens(tokens)
        metrics = {}
        for ruler_name, floor in floors.items():
            floor.write(directory.get_floor_path(ruler_name))
            metrics[ruler_name] = {name: floor.header[name] for name in ("phone_error_rate", "tokens")}
        excluded_counts = floors[rulers[0].name].header["excluded"]
        return {**merge_ruler_results(metrics), "corpus": validated.build_record(), "excluded": excluded_counts}

    corpus_setup = {"name": corpus.name, "identity": validated.corpus.compute_identity()}
    hours = validated.build_record()["hours"]
    description = f"The rulers would recognize the phones of {len(validated.seconds)} recordings ({hours} hours)."
    return PreparedRun(
        job=job,
        task="floor",
        result_type=FloorResult,
        report=DryRunReport(description),
        build_setup=lambda: {**scorer.build_record(), "corpus": corpus_setup},
        execute=execute,
        models=[scorer],
        config=config,
        loggers=logger,
    )
