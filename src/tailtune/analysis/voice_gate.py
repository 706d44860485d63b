"""The gate of `experiment=finetune`: whether a trained voice, as a whole, replaces the released one."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from tailtune.analysis.cells import count_tokens_by_word
from tailtune.analysis.gate import compute_sign_flip_p_value

ALPHA = 0.05  # the probability of finding any improvement in a voice that has none
RELEASED, TRAINED, HUMAN = "released", "trained", "human"
ORDINARY_SENTENCES, USER_TEXT = "sentences", "text"


@dataclass(frozen=True)
class Tolerances:
    """How much worse than its reference a trained voice may measure."""

    accuracy: float  # a difference of proportions
    phone_error: float  # a difference of proportions
    duration: float  # relative
    mos: float  # points on the scale from 1 to 5


SAME_SPEAKER = Tolerances(accuracy=0.04, phone_error=0.01, duration=0.05, mos=0.1)
NEW_SPEAKER = Tolerances(accuracy=0.10, phone_error=0.03, duration=0.10, mos=0.5)


@dataclass(frozen=True)
class Check:
    """One measure of both voices. The trained voice passes from `low` to `high`, where None is no limit."""

    measure: str
    released: float
    trained: float
    low: float | None = None
    high: float | None = None
    p: float | None = None  # one-sided and Bonferroni-corrected, if the measure can show an improvement

    @property
    def passes(self) -> bool:
        """Whether the trained voice is within the limits. NaN is not."""
        is_high_enough = self.low is None or self.trained >= self.low
        is_low_enough = self.high is None or self.trained <= self.high
        return is_high_enough and is_low_enough

    def build_record(self) -> dict[str, float | bool | None]:
        """Return the summary's entry for this measure."""
        return {name: getattr(self, name) for name in ("released", "trained", "low", "high", "p", "passes")}


@dataclass(frozen=True)
class GateDecision:
    """The checks of one trained voice. Adapting to a new speaker needs no improvement, only no damage."""

    checks: list[Check]
    needs_improvement: bool

    @property
    def is_improved(self) -> bool:
        """Whether any measure improved significantly."""
        return any(check.p is not None and check.p <= ALPHA for check in self.checks)

    @property
    def is_accepted(self) -> bool:
        """Whether the trained voice is kept."""
        return all(check.passes for check in self.checks) and (self.is_improved or not self.needs_improvement)


def decide_gate(tokens: pd.DataFrame, sentences: pd.DataFrame) -> GateDecision:
    """Compare the states `released` and `trained` in one ruler's selection `tokens`, and in `sentences`.

    If `sentences` has the state `human`, the voice was adapted to that speaker. Each sentence measure then has the
    wider tolerance, around the range that the released voice and the speaker span.
    """
    has_new_speaker = bool((sentences["state"] == HUMAN).any())
    tolerances = NEW_SPEAKER if has_new_speaker else SAME_SPEAKER
    ordinary = sentences[sentences["group"] == ORDINARY_SENTENCES]
    test_count = int(tokens["target"].any()) + sentences["group"].nunique()
    checks = [
        *_check_letters(tokens, tolerances, test_count),
        *_check_phone_errors(sentences, tolerances, test_count),
        _check_duration(ordinary, tolerances),
        _check_mos(ordinary, tolerances),
    ]
    return GateDecision(checks, needs_improvement=not has_new_speaker)


def _compute_improvement_p_value(gains: pd.Series, test_count: int) -> float:
    return min(1.0, test_count * compute_sign_flip_p_value(gains))


def _check_letters(tokens: pd.DataFrame, tolerances: Tolerances, test_count: int) -> Iterator[Check]:
    for measure, group in (("target_accuracy", tokens["target"]), ("other_accuracy", ~tokens["target"])):
        released_counts, token_counts = count_tokens_by_word(tokens[group & (tokens["state"] == RELEASED)])
        trained_counts, _ = count_tokens_by_word(tokens[group & (tokens["state"] == TRAINED)])
        if token_counts.empty:
            continue
        released = float(released_counts.sum() / token_counts.sum())
        trained = float(trained_counts.sum() / token_counts.sum())
        p = None
        if measure == "target_accuracy":
            p = _compute_improvement_p_value(trained_counts - released_counts, test_count)
        yield Check(measure, released, trained, low=max(released - tolerances.accuracy, 0.0), p=p)


def _check_phone_errors(sentences: pd.DataFrame, tolerances: Tolerances, test_count: int) -> Iterator[Check]:
    measures = {ORDINARY_SENTENCES: "sentence_phone_error", USER_TEXT: "text_phone_error"}
    for group, rows in sentences.groupby("group"):
        totals = rows.groupby("state")[["errors", "phones"]].sum()
        error_rates = totals["errors"] / totals["phones"]
        errors = rows.pivot_table("errors", "text", "state", "sum")
        reference = totals.loc[error_rates.drop(TRAINED).idxmax()]
        tolerated_errors = max(tolerances.phone_error * reference["phones"], 1)  # a few names have few phones
        yield Check(
            measures[str(group)],
            float(error_rates[RELEASED]),
            float(error_rates[TRAINED]),
            high=float((reference["errors"] + tolerated_errors) / reference["phones"]),
            p=_compute_improvement_p_value(errors[RELEASED] - errors[TRAINED], test_count),
        )


def _check_duration(sentences: pd.DataFrame, tolerances: Tolerances) -> Check:
    seconds = sentences.groupby("state")["seconds"].mean()
    references = seconds.drop(TRAINED)
    low = float(references.min()) * (1 - tolerances.duration)
    high = float(references.max()) * (1 + tolerances.duration)
    return Check("sentence_seconds", float(seconds[RELEASED]), float(seconds[TRAINED]), low, high)


def _check_mos(sentences: pd.DataFrame, tolerances: Tolerances) -> Check:
    scores = sentences.groupby("state")["mos"].mean()
    low = float(scores.drop(TRAINED).min()) - tolerances.mos
    return Check("predicted_mos", float(scores[RELEASED]), float(scores[TRAINED]), low)
