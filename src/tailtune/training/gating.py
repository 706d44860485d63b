"""Scoring candidate embedding rows on selection words, and accepting those that pass the gate's tests."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from torch import Tensor

from tailtune.analysis import gate
from tailtune.analysis.cells import count_tokens_by_word
from tailtune.probing.scoring import Scorer
from tailtune.probing.trials import Trial, score_trials
from tailtune.voices.trainable import TrainableVoice

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class GateResult:
    """The accepted rows by symbol, the token tables that were scored, and the entry for `summary.json`."""

    rows: dict[str, Tensor]
    tokens: list[pd.DataFrame]
    record: dict[str, Any]


@dataclass(frozen=True)
class _RowDecision:
    """The outcome for one symbol. `candidate_name` is None if the symbol keeps its initial row."""

    candidate_name: str | None
    tokens: list[pd.DataFrame]
    record: dict[str, Any]


def run_gate(
    initial_voice: TrainableVoice,
    candidates: Mapping[str, Mapping[str, Tensor]],
    target_trials: Sequence[Trial],
    untouched_trials: Sequence[Trial],
    scorer: Scorer,
) -> GateResult:
    """Test each symbol's candidates with the first ruler, and then the accepted rows together with all rulers.

    `candidates` maps each symbol to its rows by candidate name. If the accepted rows cause a regression, on the target
    letters or the untouched ones, all of them are rejected.
    """
    first_ruler_scorer = replace(scorer, rulers=scorer.rulers[:1])
    accepted_rows = {}
    token_tables = []
    row_records = {}
    for symbol, candidate_rows in candidates.items():
        trials = [trial for trial in target_trials if symbol in trial.item.symbols]
        decision = _select_row(initial_voice, symbol, candidate_rows, trials, first_ruler_scorer)
        if decision.candidate_name:
            accepted_rows[symbol] = candidate_rows[decision.candidate_name]
        token_tables += decision.tokens
        row_records[symbol] = decision.record
        logger.info(f"Gate: {symbol} keeps its {decision.record['kept']} row")

    all_trials = [*target_trials, *untouched_trials]
    before = score_trials(initial_voice, all_trials, scorer)
    after = score_trials(initial_voice.copy_with_rows(accepted_rows), all_trials, scorer)
    token_tables += [before.assign(state="start"), after.assign(state="accepted")]
    regression = gate.find_rejection_reason(before, after, [trial.item.span.letter for trial in target_trials])
    if regression:
        accepted_rows = {}
        row_records = {symbol: {**record, "kept": "start"} for symbol, record in row_records.items()}
    return GateResult(accepted_rows, token_tables, {"rows": row_records, "fault": regression})


def _select_row(
    voice: TrainableVoice, symbol: str, candidate_rows: Mapping[str, Tensor], trials: Sequence[Trial], scorer: Scorer
) -> _RowDecision:
    """Score `voice` with each candidate as the row of `symbol`, and select one that is significantly better."""
    initial_correct_counts, token_counts = count_tokens_by_word(score_trials(voice, trials, scorer))
    candidate_tokens = {}
    if gate.can_accept_any_candidate(initial_correct_counts, token_counts, len(candidate_rows)):
        for name, row in candidate_rows.items():
            candidate_tokens[name] = score_trials(voice.copy_with_rows({symbol: row}), trials, scorer)
    correct_counts = {name: count_tokens_by_word(tokens)[0] for name, tokens in candidate_tokens.items()}
    selected_name, p_value = gate.select_candidate(initial_correct_counts, correct_counts)
    accuracies = {
        name: counts.sum() / max(token_counts.sum(), 1)
        for name, counts in {"start": initial_correct_counts, **correct_counts}.items()
    }
    return _RowDecision(
        selected_name,
        [tokens.assign(state=f"{name} {symbol}") for name, tokens in candidate_tokens.items()],
        {"kept": selected_name or "start", "accuracy": accuracies, "p": p_value},
    )
