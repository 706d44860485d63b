"""Report sections for the word verifier, as a task and as validation during training."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from tailtune.analysis import words as analysis
from tailtune.analysis.intervals import ClopperPearsonEstimate
from tailtune.analysis.words import ESTIMATES, RULES
from tailtune.reporting import figures
from tailtune.reporting.disputed_words import build_disputed_table, list_disputed_words
from tailtune.reporting.sections import FinishedRun, Section, describe_damage, group_runs
from tailtune.reporting.tables import Table

_NOTES = (
    "A word is judged if at least one recognizer transcribes it correctly in the human recording. It is a standard "
    "error if the evaluator C misses it in every candidate, a masked error if C also transcribes it correctly in the "
    "human recording, and an adjudicated error if it is judged and all recognizers miss it in every candidate. "
    "Adjudication pools three times as many transcripts, which by itself lowers the error rate.",
    "Intervals are from a bootstrap over sentences. If that interval has zero width, as with no errors, the cell is "
    "marked * and has a Clopper–Pearson interval, which assumes independent words. The human miss rate is a "
    "diagnostic: do not subtract it from the error rates.",
)
_COMPARISON_NOTE = "Only runs with the same sentences, recognizers, and number and source of candidates are compared."


def build_word_sections(runs: Sequence[FinishedRun]) -> Iterator[Section]:
    """Yield a section per run, and for several runs one with the paired differences between voices."""
    word_errors = {run.name: analysis.classify_word_errors(run.all_tokens) for run in runs}
    for run in runs:
        yield _build_run_section(run, word_errors[run.name])
    if len(runs) > 1:
        yield _build_comparison_section(runs, word_errors)


def build_watch_sections(runs: Sequence[FinishedRun]) -> Iterator[Section]:
    """Yield the word error rates before and after training, if any of `runs` has `watch` set."""
    rows = [
        {"run": run.name, **analysis.compute_watch_metrics(run.directory.read_word_tokens())}
        for run in runs
        if "watch" in run.setup
    ]
    if rows:
        title = "Adjudicated error per judged word on held-out sentences, before and after training, in percent"
        table = Table("watch", title, rows, decimals=2, sample_size_advice="raise watch.sentences")
        yield Section("Held-out sentences", findings=describe_damage(runs, None), tables=[table])


def _build_comparison_section(runs: Sequence[FinishedRun], word_errors: Mapping[str, pd.DataFrame]) -> Section:
    rows = []
    for group in group_runs(runs, lambda run: json.dumps({**run.setup, "voice": None, "inputs": None}, sort_keys=True)):
        for first, second in combinations([run.name for run in group], 2):
            changes = {
                name: analysis.bootstrap_error_change(word_errors[first], word_errors[second], name)
                for name in ESTIMATES
            }
            rows.append({"first": first, "second": second, **changes})
    table = _build_table("word_changes", "Error per judged word, second minus first, in points", rows)
    section = Section("Voices compared", tables=[table])
    if rows:
        section.notes.append(_COMPARISON_NOTE)
    else:  # findings are printed, so the terminal explains the missing table
        section.findings.append(_COMPARISON_NOTE)
    return section


def _build_run_section(run: FinishedRun, word_errors: pd.DataFrame) -> Section:
    recognizer_names = {role: recognizer["name"] for role, recognizer in run.setup["recognisers"].items()}
    errors_by_rule = {rule: analysis.classify_word_errors(run.all_tokens, rule) for rule in RULES}
    band_rows = _compute_band_rows(word_errors)
    rare_share_rows = analysis.compute_rare_share_metrics(word_errors)
    disputed_words = list_disputed_words(run, word_errors)
    return Section(
        f"Word errors of {run.setup['voice']['name']} on {run.setup['corpus']['name']}",
        findings=[_describe_setup(run, word_errors, recognizer_names), *_describe_evaluator_errors(word_errors)],
        notes=list(_NOTES),
        tables=[
            _build_band_table(band_rows, word_errors),
            _build_rule_table(errors_by_rule),
            _build_rare_share_table(rare_share_rows),
            _build_masking_table(word_errors),
            _build_evaluator_table(run.all_tokens, recognizer_names),
            _build_rule_by_band_table(errors_by_rule),
            build_disputed_table(disputed_words),
        ],
        figures={"bands": _plot_bands(band_rows), "rare_share": _plot_rare_shares(rare_share_rows)},
        disputed_words=disputed_words,
    )


def _describe_setup(run: FinishedRun, word_errors: pd.DataFrame, recognizer_names: Mapping[str, str]) -> str:
    sentence_count = word_errors.index.get_level_values("sentence").nunique()
    voice_count, take_count = run.setup["candidates"].values()
    candidate_count = voice_count * take_count
    candidates = f"{candidate_count} candidates" if candidate_count > 1 else "1 candidate"
    voices = "several voices" if voice_count > 1 else "one voice"
    roles = ", ".join(f"{role} is {name}" for role, name in recognizer_names.items())
    return f"{sentence_count} sentences, each with {candidates} from {voices}. {roles}."


def _describe_evaluator_errors(word_errors: pd.DataFrame) -> Iterator[str]:
    error_count = int((word_errors["standard"] & word_errors["judged"]).sum())
    if error_count:
        proportion = analysis.estimate_recognizer_error_share(word_errors)
        marker = "*" if isinstance(proportion, ClopperPearsonEstimate) else ""
        yield (
            f"C counts an error on {error_count} of the judged words. Another recognizer transcribes "
            f"{proportion.value:.0%} [{proportion.low:.0%}, {proportion.high:.0%}]{marker} of those correctly."
        )


def _build_table(
    name: str, title: str, rows: Sequence[dict[str, Any]], terminal_columns: Sequence[str] | None = ()
) -> Table:
    return Table(
        name, title, rows, terminal_columns=terminal_columns, decimals=2, sample_size_advice="raise words.sentences"
    )


def _compute_band_rows(word_errors: pd.DataFrame) -> list[dict[str, Any]]:
    band_metrics = analysis.compute_band_metrics(word_errors)
    return [{"band": band.replace("_", " "), **metrics} for band, metrics in band_metrics.items()]


def _build_band_table(band_rows: Sequence[dict[str, Any]], word_errors: pd.DataFrame) -> Table:
    rows = [*band_rows, {"band": "all", **analysis.compute_word_metrics(word_errors)}]
    title = "By Zipf band, with any candidate, in percent with 95% intervals"
    return _build_table("bands", title, rows, terminal_columns=["band", "words", "human_miss", *ESTIMATES])


def _build_rule_table(errors_by_rule: Mapping[str, pd.DataFrame]) -> Table:
    rows = []
    for rule, word_errors in errors_by_rule.items():
        metrics = analysis.compute_word_metrics(word_errors)
        rows.append({"candidates": rule, **{name: metrics[name] for name in (*ESTIMATES, "standard_all_words")}})
    title = "Error per judged word with any candidate, a single candidate, and the best candidate under C"
    return _build_table("rules", title, rows, terminal_columns=["candidates", *ESTIMATES])


def _build_rare_share_table(rows: Sequence[dict[str, Any]]) -> Table:
    title = "By a sentence's proportion of corpus-rare words (exploratory)"
    return _build_table("rare_share", title, rows, terminal_columns=["rare_share_to", "words", *ESTIMATES])


def _build_masking_table(word_errors: pd.DataFrame) -> Table:
    title = "Masking bias: words that both A and B miss in every candidate"
    return _build_table("masking", title, [analysis.estimate_masking_bias(word_errors)])


def _build_evaluator_table(tokens: pd.DataFrame, recognizer_names: Mapping[str, str]) -> Table:
    rows = []
    for role, recognizer_name in recognizer_names.items():
        metrics = analysis.compute_word_metrics(analysis.classify_word_errors(tokens, evaluator=role))
        error_rates = {name: metrics[name] for name in ("human_miss", "standard", "masked")}
        rows.append({"evaluator": f"{role} {recognizer_name}", **error_rates})
    return _build_table("evaluators", "With each recognizer as the evaluator", rows, terminal_columns=None)


def _build_rule_by_band_table(errors_by_rule: Mapping[str, pd.DataFrame]) -> Table:
    rows = [
        {"candidates": rule, **row}
        for rule, word_errors in errors_by_rule.items()
        for row in _compute_band_rows(word_errors)
    ]
    return _build_table("rules_by_band", "By candidate rule and Zipf band", rows, terminal_columns=None)


def _plot_bands(rows: Sequence[dict[str, Any]]) -> Figure:
    return figures.plot_error_rates(rows, [row["band"] for row in rows], ESTIMATES, "Zipf band")


def _plot_rare_shares(rows: Sequence[dict[str, Any]]) -> Figure:
    tick_labels = [f"up to {row['rare_share_to']:.0%}" for row in rows]
    return figures.plot_error_rates(rows, tick_labels, ESTIMATES, "corpus-rare words in the sentence")
