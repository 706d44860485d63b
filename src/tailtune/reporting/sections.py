"""A report's input, `FinishedRun`, and its format-independent content, `Section`."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import quote

import pandas as pd
from matplotlib.figure import Figure

from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.regression import Comparison, describe_regressions, find_regressions
from tailtune.reporting.tables import Table
from tailtune.storage.run_directory import RunDirectory


@dataclass(frozen=True)
class FinishedRun:
    """A run's files and summary. `name` is its path relative to the report's directory, or "." if they are equal."""

    name: str
    directory: RunDirectory
    summary: Mapping[str, Any]

    @property
    def is_finished(self) -> bool:
        """Whether the run has results. The other runs of a sweep are listed only with their status."""
        return self.summary["status"] == "finished"

    @property
    def setup(self) -> dict[str, Any]:
        """The settings and digests that determine the results."""
        return self.summary["setup"]

    @property
    def rulers(self) -> list[str]:
        """The names of the phone recognizers that scored the run."""
        return [ruler["name"] for ruler in self.setup["rulers"]]

    @cached_property
    def all_tokens(self) -> pd.DataFrame:
        """The token table of all rulers, read on first use."""
        return self.directory.read_tokens()

    def get_tokens(self, ruler: str) -> pd.DataFrame:
        """Return the rows of the token table that `ruler` scored."""
        return self.all_tokens[self.all_tokens["ruler"] == ruler]

    @cached_property
    def regressions(self) -> list[Comparison]:
        """The comparisons in which the kept voice measured worse than the source voice."""
        word_tokens = self.directory.read_word_tokens() if "watch" in self.setup else None
        return find_regressions(self.summary["task"], self.all_tokens, word_tokens)

    @property
    def audio_url(self) -> str:
        """The URL of the audio directory, relative to the report's page."""
        return f"./{quote(self.name)}/audio/"

    def get_clip_url(self, clip: str) -> str | None:
        """Return the relative URL of `clip`, or None if its file does not exist, as in a bundle."""
        if not (self.directory.audio_directory / f"{clip}.flac").exists():
            return None
        return f"{self.audio_url}{quote(clip)}.flac"

    def get_floor_estimator(self, ruler: str) -> FloorEstimator:
        """Return an estimator of the human floor, from the copy of `ruler`'s floor file in the run directory."""
        return FloorEstimator(self.directory.read_floor(ruler).counts)


@dataclass(frozen=True)
class AudioSampleTable:
    """Probe tokens to show with audio players, with a row per word and a column per entry of `labels`.

    `tokens` has a `label` column, with values such as "before" and "after". Only audits have `cell_verdicts`.
    """

    run: FinishedRun
    ruler: str
    tokens: pd.DataFrame
    labels: Sequence[str]
    cell_verdicts: pd.DataFrame | None = None


@dataclass(frozen=True)
class Transcript:
    """The transcript of a clip by the recognizer in `role`, and whether it contains the disputed word."""

    role: str
    text: str
    contains_word: bool


@dataclass(frozen=True)
class TranscribedClip:
    """A human recording or a candidate. `url` is None if the audio file does not exist."""

    label: str
    url: str | None
    transcripts: Sequence[Transcript]


@dataclass(frozen=True)
class DisputedWord:
    """A word that the evaluator misses in every candidate, with its table row and the clips of its sentence."""

    row: dict[str, Any]
    verdict: str
    clips: Sequence[TranscribedClip]


@dataclass(frozen=True)
class SentencePair:
    """A text with the audio URLs of the released and the trained voice. A URL is None if its file does not exist."""

    text: str
    released_url: str | None
    trained_url: str | None


@dataclass
class Section:
    """One titled part of a report. The terminal shows `findings` and `tables`, and the page shows every field."""

    title: str
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)
    audio_tables: list[AudioSampleTable] = field(default_factory=list)
    disputed_words: list[DisputedWord] = field(default_factory=list)
    sentence_pairs: list[SentencePair] = field(default_factory=list)


def describe_damage(runs: Iterable[FinishedRun], ruler: str | None) -> list[str]:
    """Return one finding for each run with a regression under `ruler`, or under the word verifier if it is None."""
    findings = []
    for run in runs:
        if regressions := [regression for regression in run.regressions if regression.ruler == ruler]:
            label = "Damage" if run.name == "." else f"Damage in {run.name}"
            findings.append(f"{label}: {describe_regressions(regressions)}. Exporting this voice needs --force.")
    return findings


def group_runs(
    runs: Iterable[FinishedRun], get_group_key: Callable[[FinishedRun], Hashable]
) -> list[list[FinishedRun]]:
    """Group the runs with equal `get_group_key(run)`, in order of first occurrence."""
    groups: dict[Hashable, list[FinishedRun]] = {}
    for run in runs:
        groups.setdefault(get_group_key(run), []).append(run)
    return list(groups.values())
