"""Report sections for letter audits: verdicts, the onset effect and letter rarity."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import pandas as pd

from tailtune.analysis import onset, rarity
from tailtune.analysis.audit import VERDICTS, compute_cell_verdicts
from tailtune.analysis.cells import FloorEstimator, estimate_accuracy
from tailtune.reporting import figures
from tailtune.reporting.run_labels import build_voice_labels
from tailtune.reporting.sections import AudioSampleTable, FinishedRun, Section
from tailtune.reporting.tables import P_VALUE_COLUMNS, SCREENING_WORDS_ADVICE, Table, add_holm_column
from tailtune.text.symbols import describe_symbol

_VERDICT_NOTE = (
    "A cell fails if the whole 95% interval of accuracy minus the human floor is below −10 points, passes if it is "
    "above, and is otherwise undecided. “More words” estimates the additional probe words needed to decide a cell; a "
    "dash means that the floor's interval is too wide. The band floor uses only words in the probe words' frequency "
    "band."
)


@dataclass(frozen=True)
class _Audit:
    """The tokens and verdicts of one run under one ruler."""

    run: FinishedRun
    voice_label: str
    ruler: str
    tokens: pd.DataFrame
    floor_estimator: FloorEstimator
    cell_verdicts: pd.DataFrame
    letter_verdicts: pd.DataFrame

    @property
    def row_labels(self) -> dict[str, str]:
        """The columns that identify this audit in a table."""
        return {"voice": self.voice_label, "language": self.run.setup["language"], "ruler": self.ruler}

    def label_rows(self, table: pd.DataFrame) -> list[dict[str, Any]]:
        """Return the rows of `table`, each preceded by `row_labels`."""
        return [{**self.row_labels, **row} for row in table.to_dict("records")]


def build_audit_sections(runs: Sequence[FinishedRun]) -> Iterator[Section]:
    """Yield the verdict and onset sections, and a rarity section if a run has letter counts of its training text."""
    audits = [
        _compute_audit(run, voice_label, ruler)
        for run, voice_label in zip(runs, build_voice_labels(runs), strict=True)
        for ruler in run.rulers
    ]
    yield _build_verdict_section(audits, len(runs))
    yield _build_onset_section(audits)
    if audits_with_counts := [audit for audit in audits if audit.run.summary["training_letters"]]:
        yield _build_rarity_section(audits_with_counts)


def _compute_audit(run: FinishedRun, voice_label: str, ruler: str) -> _Audit:
    tokens = run.get_tokens(ruler)
    floor_estimator = run.get_floor_estimator(ruler)
    is_in_band = floor_estimator.counts["zipf"].between(*run.summary["zipf_band"])
    band_estimator = FloorEstimator(floor_estimator.counts[is_in_band])
    cell_verdicts = compute_cell_verdicts(tokens, floor_estimator, band=band_estimator)
    letter_verdicts = compute_cell_verdicts(tokens, floor_estimator, ["letter"], band_estimator)
    return _Audit(run, voice_label, ruler, tokens, floor_estimator, cell_verdicts, letter_verdicts)


def _build_verdict_section(audits: Sequence[_Audit], run_count: int) -> Section:
    section = Section("Letter audit", notes=[_VERDICT_NOTE])
    for audit in audits:
        if audit.ruler == audit.run.rulers[0]:  # missing rows do not depend on the ruler
            section.findings += _describe_missing_rows(audit)
        section.findings.append(_describe_verdicts(audit))
        section.audio_tables.append(_build_audio_table(audit))
    count_rows = [_count_verdicts(audit) for audit in audits]
    cell_rows = [row for audit in audits for row in audit.label_rows(audit.cell_verdicts)]
    section.tables = [
        Table("verdicts", "Cells by verdict", count_rows, terminal_columns=["voice", "ruler", *VERDICTS]),
        _build_letter_table(audits, run_count),
        Table("cells", "All cells", cell_rows, terminal_columns=None, sample_size_advice=SCREENING_WORDS_ADVICE),
    ]
    section.figures["heat_map"] = figures.plot_heat_map(_pivot_failure_proportions(count_rows), "cells that fail")
    return section


def _describe_missing_rows(audit: _Audit) -> Iterator[str]:
    for symbol, dropped_letters in audit.run.summary["missing_row_letters"].items():
        consequence = f", so its tokenizer drops {' '.join(dropped_letters)}" if dropped_letters else ""
        yield f"{audit.voice_label} has no row for {describe_symbol(symbol)}{consequence}."


def _describe_verdicts(audit: _Audit) -> str:
    """List the failures, and estimate the probe words needed for the undecided cells."""
    failures = _list_failures(audit.cell_verdicts, audit.letter_verdicts)
    outcome = f"failing: {', '.join(failures)}" if failures else "no letter or cell fails"
    finding = f"{audit.voice_label} under {audit.ruler}: {outcome}."
    required_words = audit.cell_verdicts.loc[audit.cell_verdicts["verdict"] == "undecided", "more_words"]
    if required_words.empty:
        return finding
    median_words = required_words.astype(float).fillna(inf).quantile(0.5, "lower")
    if median_words < inf:
        finding += (
            f" {median_words:.0f} more words per cell would decide half of the {len(required_words)} undecided cells."
        )
    return finding


def _list_failures(cell_verdicts: pd.DataFrame, letter_verdicts: pd.DataFrame) -> list[str]:
    """Return the failing letters, followed by the failing cells of the other letters."""
    letters = list(letter_verdicts.loc[letter_verdicts["verdict"] == "fails", "letter"])
    cells = cell_verdicts[(cell_verdicts["verdict"] == "fails") & ~cell_verdicts["letter"].isin(letters)]
    return letters + [f"{cell.position} {cell.letter} ({cell.frame})" for cell in cells.itertuples()]


def _build_audio_table(audit: _Audit) -> AudioSampleTable:
    tokens = audit.tokens[audit.tokens["take"] == 0].assign(label="clip")
    return AudioSampleTable(audit.run, audit.ruler, tokens, ["clip"], audit.cell_verdicts)


def _count_verdicts(audit: _Audit) -> dict[str, Any]:
    verdicts = audit.cell_verdicts["verdict"]
    counts = {verdict: int((verdicts == verdict).sum()) for verdict in VERDICTS}
    return {**audit.row_labels, "cells": len(verdicts), **counts}


def _build_letter_table(audits: Sequence[_Audit], run_count: int) -> Table:
    terminal_columns = ["letter", "accuracy", "floor", "verdict", "heard_instead"]
    if len(audits) > 1:
        terminal_columns.insert(0, "ruler")
    return Table(
        "letters",
        "Letters, in percent with 95% intervals",
        [row for audit in audits for row in audit.label_rows(audit.letter_verdicts)],
        terminal_columns=terminal_columns if run_count == 1 else None,
        sample_size_advice=SCREENING_WORDS_ADVICE,
    )


def _pivot_failure_proportions(count_rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Return the proportion of failing cells, with a row per voice and ruler and a column per language."""
    counts = pd.DataFrame(count_rows)
    counts["label"] = counts["voice"] + ", " + counts["ruler"]
    counts["proportion"] = counts["fails"] / counts["cells"]
    return counts.pivot_table("proportion", "label", "language")


def _build_onset_section(audits: Sequence[_Audit]) -> Section:
    rows = [_compute_onset_row(audit) for audit in audits]
    table = Table(
        "onset",
        "Accuracy of a word's first consonant at the start of the utterance minus inside a sentence, in points",
        add_holm_column(rows),
        unscaled_columns=P_VALUE_COLUMNS,
        terminal_columns=["voice", "ruler", "effect", "people"],
        sample_size_advice=SCREENING_WORDS_ADVICE,
    )
    estimates = {f"{row['voice']} ({row['language']}), {row['ruler']}": row["effect"] for row in rows}
    estimates |= {f"people ({row['language']}), {row['ruler']}": row["people"] for row in rows}
    figure = figures.plot_forest(estimates, "opening minus inside")
    return Section("Onset effect", tables=[table], figures={"onset": figure})


def _compute_onset_row(audit: _Audit) -> dict[str, Any]:
    mixed_model = onset.fit_mixed_onset_model(audit.tokens)
    return {
        **audit.row_labels,
        "effect": onset.estimate_onset_effect(audit.tokens),
        "mixed_model": mixed_model.estimate,
        "p": mixed_model.p,
        "people": onset.estimate_human_onset_effect(audit.floor_estimator.counts),
    }


def _build_rarity_section(audits: Sequence[_Audit]) -> Section:
    rows = []
    panels = {}
    for audit in audits:
        letter_counts = rarity.count_tokens_by_letter(audit.tokens, audit.run.summary["training_letters"])
        rows.append(_compute_rarity_row(audit, letter_counts))
        panels[f"{audit.voice_label} ({audit.run.setup['language']}), {audit.ruler}"] = letter_counts
    table = Table(
        "rarity",
        "Accuracy against a letter's count in the training text. "
        f"Rare letters occur fewer than {rarity.RARE_LETTER_COUNT} times",
        add_holm_column(rows),
        unscaled_columns=["log-odds_per_decade", *P_VALUE_COLUMNS],
        terminal_columns=["voice", "ruler", "log-odds_per_decade", "holm"],
        sample_size_advice=SCREENING_WORDS_ADVICE,
    )
    return Section("Rarity", tables=[table], figures={"rarity": figures.plot_rarity(panels)})


def _compute_rarity_row(audit: _Audit, letter_counts: pd.DataFrame) -> dict[str, Any]:
    slope = rarity.fit_rarity_slope(letter_counts)
    rare_letters = letter_counts.index[letter_counts["seen"] < rarity.RARE_LETTER_COUNT]
    is_rare = audit.tokens["letter"].isin(rare_letters)
    return {
        **audit.row_labels,
        "log-odds_per_decade": slope.estimate,
        "p": slope.p,
        "rare_letters": " ".join(rare_letters),
        "rare_accuracy": estimate_accuracy(audit.tokens[is_rare]),
        "other_accuracy": estimate_accuracy(audit.tokens[~is_rare]),
    }
