"""Report sections for E4 runs: accuracy in each state of the voice, and the gate's decisions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from tailtune.analysis.repairs import STATES, compute_state_metrics, get_kept_rows
from tailtune.analysis.tokens import filter_scorable_tokens
from tailtune.reporting import figures
from tailtune.reporting.sections import AudioSampleTable, FinishedRun, Section, describe_damage
from tailtune.reporting.tables import Table, format_percent
from tailtune.text.symbols import describe_symbol

_TITLE_SUFFIX = "on reserve words, in percent with 95% intervals"


def build_e4_sections(runs: Sequence[FinishedRun]) -> Iterator[Section]:
    """Yield a section per ruler for a single run, or one section with a row per run. Runs are never pooled."""
    for run in runs:
        if not run.rulers:  # it only added symbols
            yield Section(f"E4 on {run.setup['voice']['name']}", findings=_describe_new_symbols(run))
    scored_runs = [run for run in runs if run.rulers]
    if len(scored_runs) > 1:
        yield _build_sweep_section(scored_runs)
    else:
        yield from (_build_run_section(run, ruler) for run in scored_runs for ruler in run.rulers)


def _build_sweep_section(runs: Sequence[FinishedRun]) -> Section:
    section = Section("E4")
    rows = []
    for run in runs:
        for ruler in run.rulers:
            rows.append(_compute_run_row(run, ruler))
            section.findings += describe_damage([run], ruler)
            section.audio_tables.append(_build_audio_table(run, ruler))
    terminal_columns = ["run", "ruler", *STATES[1:], "untouched_drift"]
    section.tables = [
        Table("repairs", f"Trained letters {_TITLE_SUFFIX}", rows, terminal_columns=terminal_columns),
        _build_recovery_table(rows, ["run", "ruler"]),
    ]
    return section


def _compute_run_row(run: FinishedRun, ruler: str) -> dict[str, Any]:
    target_tokens, untouched_tokens = _split_reserve_tokens(run.get_tokens(ruler))
    return {
        "run": run.name,
        "ruler": ruler,
        **compute_state_metrics(target_tokens),
        "untouched_drift": compute_state_metrics(untouched_tokens)["kept_change"],
        "kept_rows": _describe_kept_rows(_get_kept_rows(run)),
    }


def _build_run_section(run: FinishedRun, ruler: str) -> Section:
    setup = run.setup
    section = Section(
        f"E4 on {setup['voice']['name']} with {setup['corpus']['name']} and recipe={setup['recipe']['name']}, "
        f"scored by {ruler}"
    )
    tokens = run.get_tokens(ruler)
    target_tokens, untouched_tokens = _split_reserve_tokens(tokens)
    section.findings = [
        *_describe_recovery(run, target_tokens),
        *describe_damage([run], ruler),
        *_describe_gate(run),
        *_describe_new_symbols(run),
    ]
    letter_rows = _compute_letter_rows(target_tokens, untouched_tokens)
    section.tables = [
        Table("letters", f"Accuracy {_TITLE_SUFFIX}", letter_rows, terminal_columns=["letter", *STATES]),
        _build_gate_table(run, ruler),
    ]
    if recovery_rows := _select_recovery_rows(run, letter_rows):
        section.tables.append(_build_recovery_table(recovery_rows, ["letter"]))
    training_tokens = filter_scorable_tokens(tokens[tokens["state"] == "training"])
    if not training_tokens.empty:
        section.figures["curves"] = figures.plot_letter_curves(
            training_tokens, run.get_floor_estimator(ruler), "trained rows"
        )
    section.audio_tables.append(_build_audio_table(run, ruler))
    return section


def _split_reserve_tokens(tokens: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the reserve tokens of the trained letters, and those of the untouched letters."""
    reserve_tokens = tokens[tokens["split"] == "reserve"]
    return reserve_tokens[reserve_tokens["target"]], reserve_tokens[~reserve_tokens["target"]]


def _compute_letter_rows(target_tokens: pd.DataFrame, untouched_tokens: pd.DataFrame) -> list[dict[str, Any]]:
    groups = [*target_tokens.groupby("letter"), ("all trained", target_tokens), ("untouched", untouched_tokens)]
    return [{"letter": label, **compute_state_metrics(tokens)} for label, tokens in groups if not tokens.empty]


def _build_gate_table(run: FinishedRun, ruler: str) -> Table:
    """Tabulate the candidates of each row. The gate uses the first ruler, so only that section prints the table."""
    rows = []
    for symbol, decision in run.summary["gate"]["rows"].items():
        p_values = {f"p_{candidate}": p_value for candidate, p_value in decision["p"].items()}
        rows.append({"row": symbol, "kept": decision["kept"], **decision["accuracy"], **p_values})
    columns = dict.fromkeys(column for row in rows for column in row)
    p_value_columns = [column for column in columns if column.startswith("p_")]
    other_columns = [column for column in columns if column not in p_value_columns]
    return Table(
        "gate",
        f"The gate's candidates: accuracy on selection words under {run.rulers[0]}",
        rows,
        unscaled_columns=p_value_columns,
        terminal_columns=other_columns if ruler == run.rulers[0] else None,
    )


def _get_kept_rows(run: FinishedRun, letter: str | None = None) -> dict[str, str]:
    """Return the kind of row kept for each symbol of `letter`, or of all trained letters."""
    rows_by_letter = get_kept_rows(run.summary["gate"], run.summary["sounds"])
    if letter is not None:
        return rows_by_letter[letter]
    return {symbol: kind for rows in rows_by_letter.values() for symbol, kind in rows.items()}


def _describe_kept_rows(kept_rows: Mapping[str, str]) -> str:
    return ", ".join(f"{symbol}: {kind}" for symbol, kind in kept_rows.items())


def _select_recovery_rows(run: FinishedRun, letter_rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return the rows of single letters whose recovery is defined, with a `kept_rows` column."""
    return [
        {**row, "kept_rows": _describe_kept_rows(_get_kept_rows(run, row["letter"]))}
        for row in letter_rows
        if row["letter"] in run.summary["sounds"] and pd.notna(row["recovery"].value)
    ]


def _build_recovery_table(rows: Iterable[Mapping[str, Any]], label_columns: Sequence[str]) -> Table:
    recovery_rows = [
        {
            **{column: row[column] for column in label_columns},
            "trained_recovery": row["trained_recovery"],
            "kept_recovery": row["recovery"],
            "kept_rows": row["kept_rows"],
        }
        for row in rows
    ]
    return Table("recovery", f"Recovery of the trained and of the kept rows {_TITLE_SUFFIX}", recovery_rows)


def _describe_recovery(run: FinishedRun, target_tokens: pd.DataFrame) -> Iterator[str]:
    metrics = compute_state_metrics(target_tokens)
    if pd.notna(metrics["recovery"].value):
        yield (
            f"Recovery: {format_percent(metrics['trained_recovery'])} with the trained rows, "
            f"{format_percent(metrics['recovery'])} with the kept rows."
        )
    untrained_rows = {symbol: kind for symbol, kind in _get_kept_rows(run).items() if kind not in ("trained", "start")}
    if untrained_rows:
        yield (
            f"The gate kept untrained rows ({_describe_kept_rows(untrained_rows)}). "
            f"Their effect is not due to recipe={run.setup['recipe']['name']}."
        )


def _describe_gate(run: FinishedRun) -> Iterator[str]:
    gate = run.summary["gate"]
    if not run.setup["intervention"]["gate"]:
        yield "The gate was off (intervention.gate=false), so the trained rows are kept even if they are worse."
    if gate["fault"]:
        yield f"No letter's row was changed, because {gate['fault']} when all accepted rows were applied."
    elif gate["rows"] and all(decision["kept"] == "start" for decision in gate["rows"].values()):
        yield "No letter's row was changed, because no candidate was clearly better."


def _describe_new_symbols(run: FinishedRun) -> list[str]:
    findings = []
    for symbol in run.setup["intervention"]["symbols"]:
        pattern = f"U+{ord(symbol):04X}-*.flac"
        advice = f" Listen to audio/{pattern}." if any(run.directory.audio_directory.glob(pattern)) else ""
        findings.append(f"{describe_symbol(symbol)} has a new row, which no ruler can score.{advice}")
    return findings


def _build_audio_table(run: FinishedRun, ruler: str) -> AudioSampleTable:
    tokens = run.get_tokens(ruler).query("split == 'reserve' and take == 0 and target")
    return AudioSampleTable(run, ruler, tokens.assign(label=tokens["state"]), STATES)
