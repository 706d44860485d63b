"""Verdicts and metrics of the word verifier.

Its token table has one row per reference word, clip and recognizer. The column `heard` is whether the word was
recognized, and `place` is its index in the sentence. Candidate 0 is the human recording.
"""

from typing import Any

import numpy as np
import pandas as pd

from tailtune.analysis.bootstrap import bootstrap_error_rate, bootstrap_group_difference, bootstrap_paired_difference
from tailtune.analysis.intervals import Estimate, serialize_estimates

HUMAN_CANDIDATE = 0
EVALUATOR = "C"  # the other recognizers are the referees
BANDS = {"very_rare": 2.5, "rare": 3.5, "middle": 4.5, "common": np.inf}  # exclusive upper Zipf value of each band
ESTIMATES = ("standard", "masked", "adjudicated")
RULES = ("any", "single", "kept")
WORD_COLUMNS = ["sentence", "place"]


def classify_word_errors(tokens: pd.DataFrame, rule: str = "any", evaluator: str = EVALUATOR) -> pd.DataFrame:
    """Return the verdict table, with one row per reference word, from the candidates that `rule` selects.

    Its boolean columns are:

    - `judged`: some recognizer gets the word right in the human recording; `refereed`: some referee does.
    - `human_miss`: `evaluator` misses it in the human recording.
    - `standard`: `evaluator` misses it in every candidate; `referees_miss`: all referees do.
    - `masked`: a standard error that is not a human miss.
    - `adjudicated`: the word is judged, and all recognizers miss it in every candidate.
    """
    human_tokens = tokens[tokens["candidate"] == HUMAN_CANDIDATE]
    human_hits = _tabulate_hits(human_tokens)
    synthetic_hits = _tabulate_hits(_select_candidate_tokens(tokens, rule, evaluator))
    words = human_tokens.groupby(WORD_COLUMNS)[["word", "text", "zipf", "rare_share"]].first()
    return words.assign(
        band=pd.cut(words["zipf"], [-np.inf, *BANDS.values()], right=False, labels=list(BANDS)),
        judged=human_hits.any(axis=1),
        human_miss=~human_hits[evaluator],
        standard=~synthetic_hits[evaluator],
        masked=human_hits[evaluator] & ~synthetic_hits[evaluator],
        adjudicated=human_hits.any(axis=1) & ~synthetic_hits.any(axis=1),
        refereed=human_hits.drop(columns=evaluator).any(axis=1),
        referees_miss=~synthetic_hits.drop(columns=evaluator).any(axis=1),
    )


def _tabulate_hits(tokens: pd.DataFrame) -> pd.DataFrame:
    """Return whether a word is recognized in any clip, as a boolean table of shape (words, recognizers)."""
    return tokens.groupby([*WORD_COLUMNS, "recogniser"])["heard"].any().unstack()


def _select_candidate_tokens(tokens: pd.DataFrame, rule: str, evaluator: str) -> pd.DataFrame:
    """Select the tokens of all candidates ("any"), of the first ("single"), or of each sentence's best ("kept").

    The best candidate is the first of those with the fewest misses under `evaluator`.
    """
    synthetic_tokens = tokens[tokens["candidate"] != HUMAN_CANDIDATE]
    if rule == "any":
        return synthetic_tokens
    if rule == "kept":
        evaluator_tokens = synthetic_tokens[synthetic_tokens["recogniser"] == evaluator]
        hit_counts = evaluator_tokens.groupby(["sentence", "candidate"])["heard"].sum().unstack()
        best_candidates = synthetic_tokens["sentence"].map(hit_counts.idxmax(axis=1))
        return synthetic_tokens[synthetic_tokens["candidate"] == best_candidates]
    return synthetic_tokens[synthetic_tokens["candidate"] == 1]


def bootstrap_error_change(before: pd.DataFrame, after: pd.DataFrame, error_column: str) -> Estimate:
    """Estimate the change in `error_column` per judged word, between two verdict tables of the same words."""
    return bootstrap_paired_difference(before["text"], before[error_column], after[error_column], before["judged"])


def compute_word_metrics(words: pd.DataFrame) -> dict[str, Any]:
    """Compute error rates from a verdict table: the three `ESTIMATES` per judged word, and the rest over all words."""
    texts = words["text"]
    return {
        "words": len(words),
        "judged": int(words["judged"].sum()),
        "unjudged": bootstrap_error_rate(texts, ~words["judged"]),
        "human_miss": bootstrap_error_rate(texts, words["human_miss"]),
        **{name: bootstrap_error_rate(texts, words[name], words["judged"]) for name in ESTIMATES},
        "standard_all_words": bootstrap_error_rate(texts, words["standard"]),
    }


def compute_band_metrics(words: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Compute the word metrics in each frequency band of `BANDS`, including empty ones."""
    return {band: compute_word_metrics(words[words["band"] == band]) for band in BANDS}


def compute_rare_share_metrics(words: pd.DataFrame) -> list[dict[str, Any]]:
    """Compute the word metrics in quartile bins of a sentence's share of corpus-rare words. Ties stay in one bin."""
    sentence_shares = words.groupby("sentence")["rare_share"].first()
    bin_edges = sentence_shares.quantile([0.25, 0.5, 0.75], "lower").unique()
    return [
        {
            "rare_share_from": bin_words["rare_share"].min(),
            "rare_share_to": bin_words["rare_share"].max(),
            **compute_word_metrics(bin_words),
        }
        for _, bin_words in words.groupby(np.searchsorted(bin_edges, words["rare_share"]))
    ]


def estimate_masking_bias(words: pd.DataFrame) -> dict[str, Estimate]:
    """Compare the referees' error rate on the words that masking ignores with that on the words that it retains.

    `masked_errors_heard` is the proportion of masked errors that a referee recognizes.
    """
    errors = words["referees_miss"]
    is_ignored = words["refereed"] & words["human_miss"]
    is_retained = words["refereed"] & ~words["human_miss"]
    ignored, retained, difference = bootstrap_group_difference(words["text"], errors, is_ignored, is_retained)
    return {
        "where_c_misses_human": ignored,
        "where_c_hears_human": retained,
        "difference": difference,
        "masked_errors_heard": bootstrap_error_rate(words["text"], ~errors, words["masked"]),
    }


def estimate_recognizer_error_share(words: pd.DataFrame) -> Estimate:
    """Estimate the proportion of standard errors on judged words that are not adjudicated errors."""
    return bootstrap_error_rate(words["text"], ~words["adjudicated"], words["judged"] & words["standard"])


def get_watch_verdicts(tokens: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the verdict tables at the first and the last update of a training run. Human rows have update 0."""
    is_human = tokens["candidate"] == HUMAN_CANDIDATE
    before = classify_word_errors(tokens[is_human | (tokens["update"] == 0)])
    after = classify_word_errors(tokens[is_human | (tokens["update"] == tokens["update"].max())])
    return before, after


def compute_watch_metrics(tokens: pd.DataFrame) -> dict[str, Any]:
    """Compute the adjudicated error rate at the first and the last update of a training run."""
    before, after = get_watch_verdicts(tokens)
    return {
        "judged": int(before["judged"].sum()),
        "before": bootstrap_error_rate(before["text"], before["adjudicated"], before["judged"]),
        "after": bootstrap_error_rate(after["text"], after["adjudicated"], after["judged"]),
        "change": bootstrap_error_change(before, after, "adjudicated"),
    }


def summarize_word_errors(tokens: pd.DataFrame) -> dict[str, Any]:
    """Compute the metrics for summary.json: by band, by candidate rule, by rare-word share, and the masking bias."""
    words = classify_word_errors(tokens)
    rule_metrics = {rule: compute_word_metrics(classify_word_errors(tokens, rule)) for rule in RULES}
    masking_metrics = {**estimate_masking_bias(words), "recognisers_share": estimate_recognizer_error_share(words)}
    return {
        "bands": {band: serialize_estimates(metrics) for band, metrics in compute_band_metrics(words).items()},
        "rules": {rule: serialize_estimates(metrics) for rule, metrics in rule_metrics.items()},
        "rare_share": [serialize_estimates(metrics) for metrics in compute_rare_share_metrics(words)],
        "masking": serialize_estimates(masking_metrics),
    }
