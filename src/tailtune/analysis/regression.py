"""Decide from a training run's token tables whether its kept voice measured worse than its source voice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from tailtune.analysis.cells import count_tokens_by_word
from tailtune.analysis.gate import compute_sign_flip_p_value
from tailtune.analysis.words import get_watch_verdicts

ALPHA = 0.05  # family-wise false positive rate over all comparisons of one run
MIN_LOSS = 0.05  # a significant loss of accuracy up to this size is tolerated
COLLAPSE_LOSS = 0.30  # a collapse loses at least this much accuracy,
COLLAPSE_RATIO = 0.25  # and retains at most this fraction of the source voice's accuracy


@dataclass(frozen=True)
class Comparison:
    """Paired results of the source and the kept voice on one group of words.

    `counts` has one row per word: its correct tokens under `source` and `kept`, and its total under `tokens`.
    `ruler` is None for the word verifier of `watch=words`. `pooled` is False for a single letter.
    """

    group: str
    ruler: str | None
    counts: pd.DataFrame
    pooled: bool = True

    def compute_accuracy(self, voice: str) -> float:
        """Return the token accuracy, from 0 to 1, of `voice`: "source" or "kept"."""
        return float(self.counts[voice].sum() / self.counts["tokens"].sum())

    def is_regression(self, alpha: float) -> bool:
        """Return whether the loss is a collapse, or exceeds `MIN_LOSS` and is significant at `alpha`."""
        source_accuracy = self.compute_accuracy("source")
        kept_accuracy = self.compute_accuracy("kept")
        loss = source_accuracy - kept_accuracy
        lost_tokens = self.counts["source"] - self.counts["kept"]
        # A test has no power on a few words, so a collapse needs only two words that agree (one if there is one).
        is_replicated = (lost_tokens > 0).sum() >= min(2, len(lost_tokens))
        if is_replicated and loss >= COLLAPSE_LOSS and kept_accuracy <= COLLAPSE_RATIO * source_accuracy:
            return True
        return loss > MIN_LOSS and compute_sign_flip_p_value(lost_tokens) <= alpha


def find_regressions(task: str, tokens: pd.DataFrame, word_tokens: pd.DataFrame | None = None) -> list[Comparison]:
    """Return the comparisons in which the kept voice is worse than the source voice.

    `tokens` is the token table of a finished run of `task`, and `word_tokens` its word verifier table, if any.
    """
    comparisons = [] if tokens.empty else list(_compare_letters(task, tokens))
    if word_tokens is not None:
        comparisons.append(_compare_words(word_tokens))
    comparisons = [comparison for comparison in comparisons if len(comparison.counts)]
    return [comparison for comparison in comparisons if comparison.is_regression(ALPHA / len(comparisons))]


def describe_regressions(regressions: Sequence[Comparison]) -> str:
    """Describe each regression in one clause. Single letters are omitted under a ruler that has a pooled one."""
    pooled_rulers = {regression.ruler for regression in regressions if regression.pooled}
    return "; ".join(
        f"accuracy on {regression.group} fell from {regression.compute_accuracy('source'):.0%} to "
        f"{regression.compute_accuracy('kept'):.0%} under {regression.ruler or 'the word verifier'}"
        for regression in regressions
        if regression.pooled or regression.ruler not in pooled_rulers
    )


def _compare_letters(task: str, tokens: pd.DataFrame) -> Iterator[Comparison]:
    """Yield, under each ruler, a comparison of every group of letters and of every letter in it."""
    if task == "e2":
        tokens = tokens[tokens["spelling"] == "plain"]
        tokens = tokens.assign(
            voice=tokens["update"].map({0: "source", tokens["update"].max(): "kept"}), group="plain letters"
        )
    elif task in ("e4", "finetune"):
        tokens = tokens[tokens["split"] == "reserve"]
        tokens = tokens.assign(
            voice=tokens["state"].map({"released": "source", "kept": "kept"}),
            group=tokens["target"].map({True: "trained letters", False: "untouched letters"}),
        )
    else:
        return
    for (ruler, group), group_tokens in tokens.groupby(["ruler", "group"], sort=False):
        source_counts, token_counts = count_tokens_by_word(group_tokens[group_tokens["voice"] == "source"])
        kept_counts, _ = count_tokens_by_word(group_tokens[group_tokens["voice"] == "kept"])
        counts = pd.DataFrame({"source": source_counts, "kept": kept_counts, "tokens": token_counts}).dropna()
        yield Comparison(group, ruler, counts)
        for letter, letter_counts in counts.groupby(level="letter"):
            yield Comparison(f"the letter {letter}", ruler, letter_counts, pooled=False)


def _compare_words(word_tokens: pd.DataFrame) -> Comparison:
    before, after = get_watch_verdicts(word_tokens)
    counts = pd.DataFrame({"source": ~before["adjudicated"], "kept": ~after["adjudicated"], "tokens": 1})
    return Comparison("the words of held-out sentences", None, counts[before["judged"]].astype(int))
