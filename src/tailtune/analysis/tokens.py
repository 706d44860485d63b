"""The token table: one row per target letter, clip and ruler (phone recognizer)."""

import pandas as pd

# Values of the column `outcome`.
CORRECT = "correct"
SUBSTITUTED = "substituted"
DELETED = "deleted"
UNJUDGEABLE = "unjudgeable"  # the ruler cannot emit an expected phone

SPLITS = ("screening", "selection", "reserve")
FRAMES = ("opening", "inside")  # carrier phrases: the probe word is utterance-initial, or inside a sentence
CELL_COLUMNS = ["letter", "position", "frame"]


def filter_scorable_tokens(tokens: pd.DataFrame) -> pd.DataFrame:
    """Drop unjudgeable tokens, and add the strict outcome as a boolean column `correct`."""
    scorable_tokens = tokens[tokens["outcome"] != UNJUDGEABLE]
    return scorable_tokens.assign(correct=scorable_tokens["outcome"] == CORRECT)


def compute_word_accuracies(tokens: pd.DataFrame, columns: str | list[str]) -> pd.DataFrame:
    """Compute accuracies from 0 to 1, with a row per (letter, word) and a column per value of `columns`.

    Words are the clusters of every confidence interval.
    """
    scorable_tokens = filter_scorable_tokens(tokens)
    return scorable_tokens.pivot_table(index=["letter", "word"], columns=columns, values="correct").astype(float)
