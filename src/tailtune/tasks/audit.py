"""The tasks of the letter audit, which finds the letters that a voice mispronounces."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from tailtune.analysis.audit import summarize_audit
from tailtune.analysis.onset import estimate_onset_effect
from tailtune.errors import UserError
from tailtune.probing.carrier_phrases import BARE_PHRASES
from tailtune.probing.items import ProbeItem, ProbeWordSelector
from tailtune.probing.letter_counts import count_training_letters
from tailtune.probing.missing_rows import find_missing_rows
from tailtune.probing.trials import Trial, build_trials, save_clips, score_trials
from tailtune.probing.words import compute_zipf_bin
from tailtune.rulers.base import Ruler
from tailtune.settings import Job, Probe
from tailtune.storage.hashing import compute_hash
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.dry_run import DryRunReport
from tailtune.tasks.evaluation_context import EvaluationContext, create_word_selector
from tailtune.tasks.items import PreparedItemList
from tailtune.tasks.missing_rows import PreparedMissingRowList
from tailtune.tasks.results import AuditResult
from tailtune.tasks.run_loggers import Loggers
from tailtune.tasks.runner import PreparedRun, Summary, merge_ruler_results
from tailtune.tasks.task import PreparedTask, define_task
from tailtune.text.letters import POSITIONS
from tailtune.text.symbols import describe_symbol
from tailtune.voices.base import Voice
from tailtune.voices.folder import FolderVoice, UnknownFrontEnd

_logger = logging.getLogger(__name__)


@define_task
def audit_letters(
    job: Job,
    voice: Voice,
    rulers: Sequence[Ruler],
    probe: Probe = Probe(),
    training_text: Path | str | None = None,
    config: Mapping[str, Any] | None = None,
    logger: Loggers = None,
) -> PreparedTask[AuditResult]:
    """Score every cell (letter, position and carrier phrase) on screening words, against the human floor.

    `training_text` is a file with the voice's training sentences, for the rarity analysis.
    """
    evaluation = EvaluationContext.create(job, voice, rulers, probe)
    letter_counts = count_training_letters(Path(training_text).expanduser(), job.language) if training_text else {}
    missing_rows = find_missing_rows(evaluation.word_selector)
    if missing_rows:
        _logger.warning(f"{voice.name} has no embedding row for {', '.join(map(describe_symbol, missing_rows))}.")
    trials = _build_screening_trials(evaluation.word_selector, probe, job.seed)
    if isinstance(voice, FolderVoice):
        voice.find_audio_files([trial.line for trial in trials])  # raises for missing audio before the run starts

    def execute(directory: RunDirectory, _: object) -> Summary:
        tokens = score_trials(voice, trials, evaluation.scorer).assign(update=0)
        directory.write_tokens(tokens)
        first_takes = [trial for trial in trials if trial.take == 0]
        save_clips(voice, first_takes, evaluation.scorer, directory.audio_directory)
        results = {}
        for ruler_name, floor in evaluation.get_floors().items():
            ruler_tokens = tokens[tokens["ruler"] == ruler_name]
            results[ruler_name] = {
                **summarize_audit(ruler_tokens, floor),
                "onset_effect": asdict(estimate_onset_effect(ruler_tokens)),
            }
        summary = merge_ruler_results(results)
        failing_letters = set(summary["failing_letters"]).union(*missing_rows.values())
        return {
            **summary,
            "failing_letters": sorted(failing_letters),
            "missing_rows": list(missing_rows),
            "missing_row_letters": missing_rows,
            "zipf_band": _compute_zipf_band(tokens, job.language),
            "training_letters": letter_counts,
            "excluded": evaluation.word_selector.excluded,
        }

    def build_setup() -> Summary:
        setup = evaluation.build_setup([trial.item.text for trial in trials])
        return {**setup, "training_text": {"identity": compute_hash(letter_counts)[:16]}}

    description = f"{voice.name} would synthesize {len(trials)} clips. Nothing is trained."
    return PreparedRun(
        job=job,
        task="letters",
        result_type=AuditResult,
        report=DryRunReport(description, trials, evaluation.get_floors),
        build_setup=build_setup,
        execute=execute,
        models=[evaluation.scorer],
        get_floors=evaluation.get_floor_files,
        config=config,
        resolved_config=evaluation.get_resolved_config(),
        loggers=logger,
    )


@define_task
def list_missing_rows(job: Job, voice: Voice, probe: Probe = Probe()) -> PreparedTask[dict[str, list[str]]]:
    """Print and return each symbol without an embedding row, with the letters that need it.

    This task needs no ruler, and writes no file.
    """
    word_selector = create_word_selector(job, voice.front_end, probe, BARE_PHRASES)
    return PreparedMissingRowList(voice.name, job.language, find_missing_rows(word_selector))


@define_task
def write_items(job: Job, probe: Probe = Probe()) -> PreparedTask[Path]:
    """Write the audit's texts to `items.csv` in `job.run_dir`, for another system to synthesize."""
    word_selector = create_word_selector(job, UnknownFrontEnd(), probe)
    trials = _build_screening_trials(word_selector, probe, job.seed)
    return PreparedItemList(job, [(trial.line, trial.take) for trial in trials])


def _build_screening_trials(word_selector: ProbeWordSelector, probe: Probe, seed: int) -> list[Trial]:
    items: list[ProbeItem] = []
    for letter in word_selector.list_consonants():
        for position in POSITIONS:
            items += word_selector.select_for_cell(letter, position, "screening", probe.screening_words)
    if not items:
        raise UserError(
            f"No screening word has a scorable consonant with language={word_selector.language}. "
            "Check language and probe.word_list."
        )
    if probe.word_list:
        word_count = len({item.span.word for item in items})
        _logger.info(
            f"The audit uses {word_count} of the {len(word_selector.words)} words of probe.word_list. "
            "About two thirds of any list are held out to evaluate training."
        )
    return build_trials(items, probe.takes, seed)


def _compute_zipf_band(tokens: pd.DataFrame, language: str) -> list[float]:
    """Return the 5th and 95th percentiles of the words' Zipf bins, which exclude the outliers of rare cells."""
    zipf_bins = pd.Series([compute_zipf_bin(word, language) for word in tokens["word"].unique()])
    return zipf_bins.quantile([0.05, 0.95], "nearest").tolist()
