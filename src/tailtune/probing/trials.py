"""Synthesize probe items, and score them into a token table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tailtune.probing.items import ProbeItem
from tailtune.probing.scoring import Scorer
from tailtune.storage.hashing import derive_seed
from tailtune.voices.base import Line, Voice

# Values of the column `spelling`: the target letter is unchanged, or replaced by other symbols.
PLAIN = "plain"
NEW = "new"


@dataclass(frozen=True)
class Trial:
    """One seeded synthesis (take) of an item in one spelling."""

    item: ProbeItem
    take: int
    spelling: str
    line: Line

    def build_record(self) -> dict[str, object]:
        """Return the trial's columns of the token table."""
        return {
            "split": self.item.split,
            "text": self.line.text,
            "spelling": self.spelling,
            "take": self.take,
            "seed": self.line.seed,
        }


def build_trials(items: Iterable[ProbeItem], takes: int, seed: int, symbols: str | None = None) -> list[Trial]:
    """Return `takes` trials of each item. Unless `symbols` is None, it replaces the target letter.

    The noise depends only on `seed`, the text and the take, so spellings and checkpoints are paired.
    """
    spelling = PLAIN if symbols is None else NEW
    trials = []
    for item in items:
        respelling = () if symbols is None else ((item.span.offset, symbols),)
        for take in range(takes):
            line = Line(item.text, derive_seed("probe", seed, item.text, take), respelling)
            trials.append(Trial(item, take, spelling, line))
    return trials


def score_trials(voice: Voice, trials: Sequence[Trial], scorer: Scorer) -> pd.DataFrame:
    """Synthesize and recognize `trials`, and return a token table with one row per trial and ruler."""
    clips = scorer.synthesize_clips(voice, [trial.line for trial in trials])
    rows = [
        {**token, **trial.build_record(), "clip": clip_name}
        for trial, clip_name, hypotheses in zip(trials, clips.get_names(), scorer.recognize_phones(clips), strict=True)
        for token in scorer.score_tokens(trial.item.text, [trial.item.span], hypotheses)
    ]
    return pd.DataFrame(rows)


def save_clips(voice: Voice, trials: Sequence[Trial], scorer: Scorer, output_directory: Path) -> list[Path]:
    """Write each trial's audio to `output_directory`, under its name in the token table's `clip` column."""
    return scorer.synthesize_clips(voice, [trial.line for trial in trials]).save(output_directory)
