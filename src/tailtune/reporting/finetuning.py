"""The report on `experiment=finetune`: what the gate decided and why, and each letter before and after."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from tailtune.analysis.finetuning import STATES, compute_finetuning_metrics
from tailtune.analysis.regression import describe_regressions, find_regressions
from tailtune.analysis.tokens import filter_scorable_tokens
from tailtune.analysis.voice_gate import ALPHA, RELEASED, TRAINED
from tailtune.reporting.figures import plot_letter_curves
from tailtune.reporting.sections import AudioSampleTable, FinishedRun, Section, SentencePair, describe_damage
from tailtune.reporting.tables import Table

_RESERVE = "on reserve words, in percent with 95% intervals"
_MEASURES = {
    "target_accuracy": ("accuracy of the target letters", "{:.1%}"),
    "other_accuracy": ("accuracy of the other letters", "{:.1%}"),
    "sentence_phone_error": ("phone error on sentences", "{:.1%}"),
    "text_phone_error": ("phone error on intervention.text", "{:.1%}"),
    "sentence_seconds": ("mean sentence duration", "{:.2f} s"),
    "predicted_mos": ("predicted MOS", "{:.2f}"),
}


def build_finetuning_sections(runs: Sequence[FinishedRun]) -> Iterator[Section]:
    """Yield a section for each ruler of a single run, or one that lists several runs. Nothing is pooled."""
    if len(runs) == 1:
        yield from (_build_run_section(runs[0], ruler) for ruler in runs[0].rulers)
    else:
        yield _build_overview_section(runs)


def describe_rejection(gate: Mapping[str, Any]) -> str:
    """Return why the trained voice failed the gate, from the summary's `gate`."""
    reasons = []
    for measure, check in gate["checks"].items():
        if not check["passes"]:
            row = _format_check(measure, check)
            change = f"{row['measure']} went from {row['released']} to {row['trained']}"
            reasons.append(f"{change}, and must be {row['limit']}")
    if not (gate["improved"] or gate["new_speaker"]):
        reasons.append(f"no measure improved significantly (p ≤ {ALPHA})")
    return "; ".join(reasons)


def _format_check(measure: str, check: Mapping[str, Any]) -> dict[str, Any]:
    label, template = _MEASURES[measure]
    bounds = {"at least": check["low"], "at most": check["high"]}
    limit = " and ".join(f"{name} {template.format(value)}" for name, value in bounds.items() if value is not None)
    values = {state: template.format(check[state]) for state in (RELEASED, TRAINED)}
    return {"measure": label, **values, "limit": limit, "passes": check["passes"], "p": check["p"]}


def _describe_decision(gate: Mapping[str, Any]) -> str:
    if gate["accepted"]:
        return "The trained voice passed the gate, and is kept."
    if gate["kept"] == TRAINED:
        return f"The trained voice is kept because intervention.gate=false. It fails: {describe_rejection(gate)}."
    return f"The trained voice is not kept: {describe_rejection(gate)}."


def _build_run_section(run: FinishedRun, ruler: str) -> Section:
    voice, recipe = (run.setup[key]["name"] for key in ("voice", "recipe"))
    section = Section(f"Finetuning {voice} with recipe={recipe}, scored by {ruler}")
    tokens = run.get_tokens(ruler)
    reserve = tokens[tokens["split"] == "reserve"]
    section.tables += _build_letter_tables(run, ruler, reserve)
    if ruler == run.rulers[0]:
        gate = run.summary["gate"]
        rows = [_format_check(measure, check) for measure, check in gate["checks"].items()]
        section.tables.append(Table("gate", "The gate, on selection words and sentences", rows, unscaled_columns=["p"]))
        section.findings.append(_describe_decision(gate))
        section.sentence_pairs += _list_sentence_pairs(run)
    section.findings += describe_damage([run], ruler) or _describe_discarded_damage(reserve)
    curve_tokens = filter_scorable_tokens(tokens[tokens["state"] == "training"])
    if len(curve_tokens):
        section.figures["curves"] = plot_letter_curves(curve_tokens, run.get_floor_estimator(ruler), "trained voice")
    section.audio_tables.append(_build_audio_table(run, ruler))
    return section


def _build_letter_tables(run: FinishedRun, ruler: str, reserve: pd.DataFrame) -> list[Table]:
    """Tabulate the target letters and both groups, and then each other letter, the most harmed first."""
    floors = run.get_floor_estimator(ruler)
    targets = reserve[reserve["target"]]
    others = reserve[~reserve["target"]]

    def build_rows(groups: Any) -> list[dict[str, Any]]:
        return [{"letter": name, **compute_finetuning_metrics(group, floors)} for name, group in groups if len(group)]

    main_rows = build_rows([*targets.groupby("letter"), ("all targets", targets), ("other letters", others)])
    other_rows = sorted(build_rows(others.groupby("letter")), key=lambda row: row["change"].value)
    columns = ["letter", RELEASED, TRAINED, "floor", "change"]
    other_columns = None if len(targets) else columns
    return [
        Table("letters", f"Accuracy {_RESERVE}", main_rows, terminal_columns=columns),
        Table("other_letters", f"Each other letter {_RESERVE}", other_rows, terminal_columns=other_columns),
    ]


def _describe_discarded_damage(reserve: pd.DataFrame) -> list[str]:
    """Name the letters that a trained voice harms, also if the gate did not keep it."""
    trained_as_kept = reserve[reserve["state"] != "kept"].replace({"state": {TRAINED: "kept"}})
    regressions = find_regressions("finetune", trained_as_kept)
    return [f"In the trained voice, {describe_regressions(regressions)}."] if regressions else []


def _build_audio_table(run: FinishedRun, ruler: str) -> AudioSampleTable:
    tokens = run.get_tokens(ruler).query("split == 'reserve' and take == 0 and state != 'kept'")
    return AudioSampleTable(run, ruler, tokens.assign(label=tokens["state"]), (RELEASED, TRAINED))


def _list_sentence_pairs(run: FinishedRun) -> list[SentencePair]:
    """Return the user's lines and then the gate's sentences. A bundle has none."""
    if not run.directory.sentence_scores_path.exists():
        return []
    clips = run.directory.read_sentence_scores().groupby(["group", "text", "state"])["clip"].first().unstack()
    return [
        SentencePair(text, run.get_clip_url(row[RELEASED]), run.get_clip_url(row[TRAINED]))
        for (_, text), row in clips.sort_index(ascending=[False, True]).iterrows()
    ]


def _build_overview_section(runs: Sequence[FinishedRun]) -> Section:
    section = Section("Finetuning")
    rows = []
    for run in runs:
        section.findings.append(f"{run.name}: {_describe_decision(run.summary['gate'])}")
        for ruler in run.rulers:
            reserve = run.get_tokens(ruler).query("split == 'reserve'")
            floors = run.get_floor_estimator(ruler)
            metrics = compute_finetuning_metrics(reserve[reserve["target"]], floors)
            other_change = compute_finetuning_metrics(reserve[~reserve["target"]], floors)["change"]
            rows.append({"run": run.name, "ruler": ruler, **metrics, "other_change": other_change})
            section.findings += describe_damage([run], ruler)
            section.audio_tables.append(_build_audio_table(run, ruler))
    columns = ["run", "ruler", *STATES, "other_change"]
    section.tables.append(Table("finetuning", f"Target letters {_RESERVE}", rows, terminal_columns=columns))
    return section
