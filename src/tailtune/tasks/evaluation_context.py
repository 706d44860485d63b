"""Create the scorer, human baselines (floors) and probe-word selector from a job's settings."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import torch

from tailtune.analysis.cells import FloorEstimator
from tailtune.compute import Compute
from tailtune.errors import UserError
from tailtune.probing.carrier_phrases import BARE_PHRASES, CarrierPhrases, load_carrier_phrases
from tailtune.probing.floors import find_floors
from tailtune.probing.items import ProbeWordSelector
from tailtune.probing.scoring import Scorer
from tailtune.probing.words import load_frequent_words, read_word_list
from tailtune.rulers.base import Ruler
from tailtune.settings import Job, Probe
from tailtune.source_hashing import hash_user_source
from tailtune.storage.cache import Cache
from tailtune.storage.floor import FloorFile
from tailtune.storage.hashing import compute_hash
from tailtune.storage.hub import DownloadDisabledError
from tailtune.voices.base import FrontEnd, Line, Voice, validate_voice
from tailtune.voices.folder import FolderVoice
from tailtune.voices.phonemes import require_matching_language
from tailtune.voices.trainable import TrainableVoice


def select_compute(job: Job) -> Compute:
    """Set torch's thread count, and return the device and precision of `job.trainer`."""
    if job.trainer.threads:
        torch.set_num_threads(job.trainer.threads)
    return Compute.choose(job.trainer.accelerator, job.trainer.precision)


def open_cache(job: Job) -> Cache:
    """Return the cache in `job.cache_dir`, limited to `job.cache_gb` gigabytes."""
    return Cache(job.cache_dir, job.cache_gb)


def create_scorer(job: Job, rulers: Sequence[Ruler]) -> Scorer:
    """Return a scorer for the job's language, device and cache. Raise `UserError` if `rulers` is empty."""
    if not rulers:
        raise UserError("Scoring needs at least one ruler, and `rulers` is empty.")
    return Scorer(rulers, job.language, select_compute(job), open_cache(job))


def create_word_selector(
    job: Job, front_end: FrontEnd, probe: Probe, carrier_phrases: CarrierPhrases | None = None
) -> ProbeWordSelector:
    """Return a selector for `probe.word_list` and `probe.frames`, by default wordfreq's words and the shipped phrases.

    `carrier_phrases` overrides `probe.frames`.
    """
    require_matching_language(front_end, job.language)
    if carrier_phrases is None:
        phrases_path = probe.frames.expanduser() if probe.frames else None
        carrier_phrases = load_carrier_phrases(job.language, phrases_path)
    listed_words = read_word_list(probe.word_list.expanduser(), job.language) if probe.word_list else ()
    words = listed_words or load_frequent_words(job.language)
    return ProbeWordSelector(words, job.language, carrier_phrases, front_end)


@dataclass(frozen=True)
class EvaluationContext:
    """Scorer, human baselines and probe-word selector for evaluating one TTS model."""

    job: Job
    voice: Voice
    probe: Probe
    scorer: Scorer
    word_selector: ProbeWordSelector

    @classmethod
    def create(cls, job: Job, voice: Voice, rulers: Sequence[Ruler], probe: Probe) -> Self:
        """Validate `voice` and `rulers`, and return their context. Load the floors unless downloads are disabled."""
        validate_voice(voice)
        scorer = create_scorer(job, rulers)
        word_selector = create_word_selector(job, voice.front_end, probe)
        context = cls(job, voice, probe, scorer, word_selector)
        with suppress(DownloadDisabledError):  # a missing floor should fail before the words are selected
            context.get_floor_files()
        return context

    @classmethod
    def create_without_rulers(cls, job: Job, voice: Voice, probe: Probe, words: Sequence[str]) -> Self:
        """Return the context of a run that scores nothing. `words` is the vocabulary, most frequent first."""
        require_matching_language(voice.front_end, job.language)
        scorer = Scorer([], job.language, select_compute(job), open_cache(job))
        return cls(job, voice, probe, scorer, ProbeWordSelector(words, job.language, BARE_PHRASES, voice.front_end))

    @cached_property
    def _floor_files(self) -> dict[str, FloorFile]:
        return find_floors(self.scorer, self.job.floor, self.job.fleurs_root) if self.scorer.rulers else {}

    def get_floor_files(self) -> dict[str, FloorFile]:
        """Return each ruler's floor. The first call may download a ruler, or measure a floor."""
        return self._floor_files

    def get_floors(self) -> dict[str, FloorEstimator]:
        """Return an estimator of each ruler's floor, by ruler name."""
        return {name: FloorEstimator(floor.counts) for name, floor in self._floor_files.items()}

    def build_setup(self, texts: Sequence[str]) -> dict[str, Any]:
        """Return the settings and hashes that the scores of the probe `texts` depend on, for a run's `setup`."""
        floor_corpora = {name: floor.header["corpus"] for name, floor in self._floor_files.items()}
        return {
            "voice": {"name": self.voice.name, "identity": self.voice.identity},
            **self.scorer.build_record(),
            "floors": {
                ruler_name: {"name": corpus["name"], "identity": corpus["identity"]}
                for ruler_name, corpus in floor_corpora.items()
            },
            "inputs": {
                "voice_format": getattr(self.voice, "origin", {}).get("format"),
                "synthesis_identity": self._hash_synthesis(texts),
                "words_identity": compute_hash(self.word_selector.words)[:16],
            },
            "probe": {
                **self.probe.model_dump(exclude={"word_list", "frames"}),
                "identity": compute_hash(sorted(texts))[:16],
            },
        }

    def get_resolved_config(self) -> dict[str, Any]:
        """Return the settings that decide whether the probe words may be published."""
        return {"probe": self.probe.model_dump(include={"word_list", "frames"})}

    def _hash_synthesis(self, texts: Sequence[str]) -> str:
        """Hash what `voice.identity` omits: edits made in Python, a vocoder, the ids of `texts`, and a user's class."""
        parts: list[object] = [hash_user_source(type(self.voice))]
        if not isinstance(self.voice, FolderVoice):  # its identity covers every file
            parts.append(self.voice.keys([Line(text) for text in sorted(texts)], self.scorer.compute))
        if isinstance(self.voice, TrainableVoice):
            parts.append(self.voice.table.cpu().numpy())
        return compute_hash(*parts)[:16]
