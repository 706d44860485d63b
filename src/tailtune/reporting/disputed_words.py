"""The word verifier's disputed words, which the evaluator misses in every candidate, with their transcripts."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tailtune.analysis.words import EVALUATOR, HUMAN_CANDIDATE, WORD_COLUMNS
from tailtune.reporting.sections import DisputedWord, FinishedRun, TranscribedClip, Transcript
from tailtune.reporting.tables import Table


def list_disputed_words(run: FinishedRun, word_errors: pd.DataFrame) -> list[DisputedWord]:
    """Return adjudicated errors, then other judged words, then unjudged words, each in ascending Zipf frequency.

    `word_errors` is the result of `classify_word_errors` for the tokens of `run`.
    """
    standard_errors = word_errors[word_errors["standard"]]
    standard_errors = standard_errors.sort_values(["adjudicated", "judged", "zipf"], ascending=[False, False, True])
    tokens_by_word = run.all_tokens.groupby(WORD_COLUMNS)
    disputed_words = []
    for (sentence_id, word_index), word in standard_errors.iterrows():
        word_tokens = tokens_by_word.get_group((sentence_id, word_index))
        row = _build_row(word, word_tokens, sentence_id)
        disputed_words.append(DisputedWord(row, _describe_verdict(row), _list_clips(run, word_tokens)))
    return disputed_words


def build_disputed_table(disputed_words: Sequence[DisputedWord]) -> Table:
    """Tabulate `disputed_words` for the page and the files. The terminal omits the table."""
    return Table(
        "disputed",
        f"Disputed words: those that {EVALUATOR} misses in every candidate",
        [word.row for word in disputed_words],
        unscaled_columns=["zipf"],
        terminal_columns=None,
    )


def _build_row(word: pd.Series, word_tokens: pd.DataFrame, sentence_id: Any) -> dict[str, Any]:
    is_human = word_tokens["candidate"] == HUMAN_CANDIDATE
    homophones = word_tokens.loc[~is_human & word_tokens["same_phones"], "written"].unique()
    hypotheses = {}
    for (is_human_clip, role), tokens in word_tokens.groupby([is_human, "recogniser"], sort=False):
        source = "human" if is_human_clip else "voice"
        hypotheses[f"{source}_{role}"] = " / ".join(tokens["written"].replace("", "–"))
    return {
        "word": word["word"],
        "zipf": word["zipf"],
        "masked": "error" if word["masked"] else "ignored",
        "adjudicated": _get_adjudication(word),
        "spelling_variants": ", ".join(homophones),
        **hypotheses,
        "sentence": sentence_id,
        "text": word["text"],
    }


def _get_adjudication(word: pd.Series) -> str:
    if word["adjudicated"]:
        return "error"
    return "correct" if word["judged"] else "unjudged"


def _describe_verdict(row: dict[str, Any]) -> str:
    verdict = f"missed by {EVALUATOR}; adjudicated: {row['adjudicated']}"
    return f"{verdict}; homophones: {row['spelling_variants']}" if row["spelling_variants"] else verdict


def _list_clips(run: FinishedRun, word_tokens: pd.DataFrame) -> list[TranscribedClip]:
    clips = []
    for candidate, tokens in word_tokens.groupby("candidate"):
        label = "human" if candidate == HUMAN_CANDIDATE else f"candidate {candidate}"
        transcripts = [
            Transcript(row["recogniser"], row["transcript"], row["heard"]) for row in tokens.to_dict("records")
        ]
        clips.append(TranscribedClip(label, run.get_clip_url(tokens["clip"].iloc[0]), transcripts))
    return clips
