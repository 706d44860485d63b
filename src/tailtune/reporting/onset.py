"""The report section for the onset remedies, by voice and pooled over voices."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tailtune.analysis import onset
from tailtune.analysis.significance import HypothesisTestResult
from tailtune.reporting import figures
from tailtune.reporting.run_labels import build_voice_labels
from tailtune.reporting.sections import AudioSampleTable, FinishedRun, Section
from tailtune.reporting.tables import P_VALUE_COLUMNS, SCREENING_WORDS_ADVICE, Table, add_holm_column

_REMEDY_NOTE = (
    "W1 synthesizes a short lead-in before the text and trims it from the audio. W2 does the same with a warm-up "
    "sentence. W3 synthesizes the sentence twice and keeps the second copy. Intervals are over letters, and voices "
    "are pooled by a random-effects model."
)


@dataclass(frozen=True)
class _RemedyEffect:
    """One remedy's effect on one voice. Only effects with equal `conditions` are pooled."""

    voice_label: str
    ruler: str
    remedy: str
    conditions: str
    letter_effects: pd.Series


def build_remedy_sections(runs: Sequence[FinishedRun]) -> Iterator[Section]:
    """Yield one section with the effect of each remedy, pooled over the voices that ran under equal conditions."""
    effects = list(_compute_effects(runs))
    voice_rows = [
        _build_row(effect.voice_label, effect, onset.estimate_mean_over_letters(effect.letter_effects))
        for effect in effects
    ]
    pooled_rows = list(_pool_effects(effects))
    section = Section("Onset remedies", notes=[_REMEDY_NOTE], tables=list(_build_tables(voice_rows, pooled_rows)))
    sorted_rows = sorted(voice_rows + pooled_rows, key=lambda row: (row["remedy"], row["ruler"]))
    estimates = {f"{row['remedy']}: {row['voice']}, {row['ruler']}": row["effect"] for row in sorted_rows}
    section.figures["remedies"] = figures.plot_forest(estimates, "gain over no remedy")
    section.audio_tables = [_build_audio_table(run, ruler) for run in runs for ruler in run.rulers]
    yield section


def _compute_effects(runs: Sequence[FinishedRun]) -> Iterator[_RemedyEffect]:
    for run, voice_label in zip(runs, build_voice_labels(runs), strict=True):
        for ruler in run.setup["rulers"]:
            conditions = json.dumps([ruler, run.setup["cut"], run.setup["seed"], run.setup["compute"]])
            for remedy, letter_effects in onset.compute_remedy_effects(run.get_tokens(ruler["name"])).items():
                yield _RemedyEffect(voice_label, ruler["name"], remedy, conditions, letter_effects)


def _pool_effects(effects: Sequence[_RemedyEffect]) -> Iterator[dict[str, Any]]:
    """Yield a row for each remedy and conditions that at least two voices share."""
    groups = defaultdict(list)
    for effect in effects:
        groups[effect.remedy, effect.conditions].append(effect)
    for group in groups.values():
        if len(group) > 1:
            result = onset.pool_random_effects([effect.letter_effects for effect in group])
            yield _build_row(f"{len(group)} voices pooled", group[0], result)


def _build_row(voice_label: str, effect: _RemedyEffect, result: HypothesisTestResult) -> dict[str, Any]:
    return {
        "voice": voice_label,
        "ruler": effect.ruler,
        "remedy": effect.remedy,
        "effect": result.estimate,
        "p": result.p,
    }


def _build_tables(voice_rows: Sequence[dict[str, Any]], pooled_rows: Sequence[dict[str, Any]]) -> Iterator[Table]:
    yield Table(
        "remedies",
        "Gain in the accuracy of the opening consonant, in points",
        add_holm_column(voice_rows),
        unscaled_columns=P_VALUE_COLUMNS,
        sample_size_advice=SCREENING_WORDS_ADVICE,
    )
    if pooled_rows:
        yield Table(
            "remedies_pooled",
            "Gain pooled over voices, in points",
            add_holm_column(pooled_rows),
            unscaled_columns=P_VALUE_COLUMNS,
            sample_unit="voices",
            sample_size_advice="add voices to the sweep",
        )


def _build_audio_table(run: FinishedRun, ruler: str) -> AudioSampleTable:
    tokens = run.get_tokens(ruler).query("frame == 'opening' and take == 0")
    return AudioSampleTable(run, ruler, tokens.assign(label=tokens["remedy"]), list(tokens["remedy"].unique()))
