"""Evaluate the onset remedies W1, W2 and W3 on one voice. A sweep's report pools the effects over its voices."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, Literal

import pandas as pd

from tailtune.analysis.onset import NO_REMEDY, compute_remedy_effects, estimate_mean_over_letters, estimate_onset_effect
from tailtune.errors import UserError
from tailtune.probing.remedies import create_remedy_voices
from tailtune.probing.trials import build_trials, save_clips, score_trials
from tailtune.rulers.base import Ruler
from tailtune.settings import Job, Probe
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.dry_run import DryRunReport
from tailtune.tasks.evaluation_context import EvaluationContext
from tailtune.tasks.results import OnsetResult
from tailtune.tasks.run_loggers import Loggers
from tailtune.tasks.runner import PreparedRun, Summary, merge_ruler_results
from tailtune.tasks.task import PreparedTask, define_task
from tailtune.voices.base import Voice
from tailtune.voices.folder import FolderVoice


@define_task
def try_remedies(
    job: Job,
    voice: Voice,
    rulers: Sequence[Ruler],
    probe: Probe = Probe(),
    cut: Literal["durations", "ruler"] = "durations",
    config: Mapping[str, Any] | None = None,
    logger: Loggers = None,
) -> PreparedTask[OnsetResult]:
    """Score the audit's word-initial cells without a remedy, and with each of W1, W2 and W3.

    `cut` selects how the end of a prefix is located: by the voice's durations, or by the first ruler's alignment.
    """
    if isinstance(voice, FolderVoice):
        raise UserError("The remedies synthesize new text, which voice=folder cannot. Choose a model as the voice.")
    evaluation = EvaluationContext.create(job, voice, rulers, probe)
    word_selector = evaluation.word_selector
    alignment_ruler = rulers[0] if cut == "ruler" else None
    remedy_voices = create_remedy_voices(voice, word_selector.carrier_phrases, alignment_ruler, job.language)
    items = [
        item
        for letter in word_selector.list_consonants()
        for item in word_selector.select_for_cell(letter, "initial", "screening", probe.screening_words)
    ]
    trials = build_trials(items, probe.takes, job.seed)
    opening_trials = [trial for trial in trials if trial.item.span.opening]

    def execute(directory: RunDirectory, _: object) -> Summary:
        voices: dict[str, Voice] = {NO_REMEDY: voice, **remedy_voices}
        first_takes = [trial for trial in opening_trials if trial.take == 0]
        tables = []
        for remedy, remedy_voice in voices.items():
            remedy_trials = trials if remedy == NO_REMEDY else opening_trials
            remedy_tokens = score_trials(remedy_voice, remedy_trials, evaluation.scorer)
            tables.append(remedy_tokens.assign(remedy=remedy, update=0))
            save_clips(remedy_voice, first_takes, evaluation.scorer, directory.audio_directory)
        tokens = pd.concat(tables, ignore_index=True)
        directory.write_tokens(tokens)
        ruler_groups = tokens.groupby("ruler", sort=False)
        return merge_ruler_results({name: _summarize_remedies(ruler_tokens) for name, ruler_tokens in ruler_groups})

    def build_setup() -> Summary:
        setup = evaluation.build_setup([item.text for item in items])
        return {**setup, "cut": cut, "frames": asdict(word_selector.carrier_phrases)}

    clip_count = len(trials) + len(remedy_voices) * len(opening_trials)
    return PreparedRun(
        job=job,
        task="onset",
        result_type=OnsetResult,
        report=DryRunReport(f"{voice.name} would synthesize {clip_count} clips. Nothing is trained."),
        build_setup=build_setup,
        execute=execute,
        models=[evaluation.scorer],
        get_floors=evaluation.get_floor_files,
        config=config,
        resolved_config=evaluation.get_resolved_config(),
        loggers=logger,
    )


def _summarize_remedies(tokens: pd.DataFrame) -> Summary:
    """Return the onset effect without a remedy, and each remedy's mean effect over letters, for one ruler's tokens."""
    baseline_tokens = tokens[tokens["remedy"] == NO_REMEDY]
    return {
        "onset_effect": asdict(estimate_onset_effect(baseline_tokens)),
        "remedies": {
            remedy: asdict(estimate_mean_over_letters(letter_effects).estimate)
            for remedy, letter_effects in compute_remedy_effects(tokens).items()
        },
    }
