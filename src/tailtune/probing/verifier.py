"""Transcribe sentences with three recognizers, into the word verifier's token table."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from tailtune.analysis.words import HUMAN_CANDIDATE
from tailtune.compute import Compute
from tailtune.errors import UserError
from tailtune.probing.clips import CachedRecognizer, Clips, RecognitionResult, recognize_with_cache
from tailtune.probing.normalization import create_normalizer, get_zipf_value
from tailtune.probing.sentences import Sentence
from tailtune.recognisers.base import Recogniser, split_into_windows
from tailtune.recognisers.file import TranscriptFile
from tailtune.recognisers.load import RecognizersByRole
from tailtune.storage.cache import Cache
from tailtune.storage.hub import load_available_models
from tailtune.text.g2p import are_homophones, get_base_language, get_g2p_version
from tailtune.text.letters import normalize_text
from tailtune.text.scoring_units import has_unspaced_script, remove_markup
from tailtune.text.word_alignment import align_words
from tailtune.voices.base import Voice

VERIFIER_VERSION = 1  # increment with any change to normalization, alignment or decoding
_SCORING_UNITS_VERSION = 1  # recorded only if a text depends on it, so that other stored runs still resume
CLIP_PREFIX = "clip-"  # keeps spreadsheets from parsing a clip's name as a number
_MIN_HUMAN_ACCURACY = 0.2
_MIN_WORD_COUNT = 50  # fewer words give no usable estimate of the accuracy


@dataclass(frozen=True)
class Verifier:
    """Transcribes clips of `sentences` with the referees A and B and the evaluator C, and scores each word."""

    recognisers: RecognizersByRole
    sentences: Sequence[Sentence]
    language: str
    spellings: str
    compute: Compute
    cache: Cache

    def load(self) -> None:
        """Load and validate every recognizer. `DownloadDisabledError` is raised only after all were tried."""
        errors = load_available_models(self.recognisers)
        self._require_distinct_recognizers(errors.keys())
        self._require_language_support(errors.keys())
        if errors:
            raise next(iter(errors.values()))

    def _require_distinct_recognizers(self, unloaded_roles: Container[str]) -> None:
        roles_by_identity: dict[str, str] = {}
        for role, recognizer in self.recognisers.items():
            is_loaded = role not in unloaded_roles
            identity = recognizer.identity if is_loaded else getattr(recognizer, "source", recognizer.name)
            first_role = roles_by_identity.setdefault(identity, role)
            if first_role != role:
                raise UserError(
                    f"recognisers.{first_role.lower()} ({self.recognisers[first_role].name}) and "
                    f"recognisers.{role.lower()} ({recognizer.name}) are the same. Set three different recognizers."
                )

    def _require_language_support(self, unloaded_roles: Container[str]) -> None:
        for role, recognizer in self.recognisers.items():
            if role not in unloaded_roles and recognizer.english_only and get_base_language(self.language) != "en":
                raise UserError(
                    f"recognisers.{role.lower()}: {recognizer.name} supports English only, and language is "
                    f"{self.language}. Set recognisers.a, .b and .c to three recognizers that support it."
                )

    def build_record(self) -> dict[str, Any]:
        """Return the settings and versions that the scores depend on, for a run's `setup`."""
        recognizers = {
            role: {"name": recognizer.name, "identity": recognizer.identity}
            for role, recognizer in self.recognisers.items()
        }
        versions = {"g2p": get_g2p_version(), "verifier": VERIFIER_VERSION}
        if any(map(self._depends_on_scoring_units, self._list_known_texts())):
            versions["scoring_units"] = _SCORING_UNITS_VERSION
        return {"recognisers": recognizers, "language": self.language, **versions, "compute": self.compute.label}

    def _depends_on_scoring_units(self, text: str) -> bool:
        return (
            has_unspaced_script(text)
            or remove_markup(text) != text
            or normalize_text(text, self.language) != normalize_text(text)
        )

    def _list_known_texts(self) -> list[str]:
        texts = [sentence.utterance.text for sentence in self.sentences]
        for recognizer in self.recognisers.values():
            if isinstance(recognizer, TranscriptFile):
                texts += recognizer.texts.values()
        return texts

    def get_human_clips(self) -> Clips:
        """Return the human recording of each sentence."""
        paths = [sentence.utterance.audio for sentence in self.sentences if sentence.utterance.audio]
        return Clips.from_recordings(paths)

    def synthesize_candidate(self, voice: Voice, seed: int, take: int) -> Clips:
        """Return one lazy clip per sentence. It is synthesized when it is first loaded."""
        lines = [sentence.build_line(seed, take) for sentence in self.sentences]
        return Clips.from_synthesis(voice, lines, self.compute, self.cache)

    def score_human_clips(self) -> pd.DataFrame:
        """Return the token table of the human recordings. Raise `UserError` if a recognizer misses most words."""
        tokens = self.score_clips(self.get_human_clips(), HUMAN_CANDIDATE)
        for role, is_recognized in tokens.groupby("recogniser")["heard"]:
            accuracy = is_recognized.mean()
            if len(is_recognized) >= _MIN_WORD_COUNT and accuracy < _MIN_HUMAN_ACCURACY:
                raise UserError(
                    f"recognisers.{role.lower()}: {self.recognisers[role].name} recognizes only {accuracy:.0%} of the "
                    f"words in the human recordings, so it cannot evaluate a voice. Check that it supports "
                    f"language={self.language}, and that the transcripts match the audio."
                )
        return tokens

    def score_clips(self, clips: Clips, candidate: int) -> pd.DataFrame:
        """Return a token table with one row per word and recognizer. `clips` has one clip per sentence."""
        self.load()
        normalize_transcript = create_normalizer(self.language, self.spellings)
        clip_names = clips.get_names(CLIP_PREFIX)
        rows = []
        for sentence, clip_name, transcripts in zip(self.sentences, clip_names, self._transcribe(clips), strict=True):
            sentence_columns = {"sentence": sentence.utterance.id, "text": " ".join(sentence.words)}
            has_word_units = not has_unspaced_script(sentence.utterance.text)  # espeak cannot read isolated characters
            for role, transcript in transcripts.items():
                alignment = align_words(sentence.words, normalize_transcript(transcript))
                for index, word in enumerate(sentence.words):
                    is_recognized, hypothesis = alignment[index]
                    is_homophone = (
                        not is_recognized and has_word_units and are_homophones(word, hypothesis, self.language)
                    )
                    rows.append(
                        {
                            **sentence_columns,
                            "candidate": candidate,
                            "place": index,
                            "word": word,
                            "zipf": get_zipf_value(word, self.language),
                            "rare_share": sentence.rare_share,
                            "recogniser": role,
                            "heard": is_recognized,
                            "written": hypothesis,
                            "same_phones": is_homophone,
                            "transcript": transcript.strip(),
                            "clip": clip_name,
                        }
                    )
        return pd.DataFrame(rows)

    def _transcribe(self, clips: Clips) -> Iterator[dict[str, str]]:
        """Yield each clip's transcripts by role, from a transcript file or from the cached output of a model."""
        settings = (get_base_language(self.language), self.compute.label, str(VERIFIER_VERSION))
        models = {
            role: CachedRecognizer((recognizer.identity, *settings), partial(self._run_recognizer, recognizer))
            for role, recognizer in self.recognisers.items()
            if not isinstance(recognizer, TranscriptFile)
        }
        results = recognize_with_cache(clips, models, self.cache)
        for clip_name, clip_results in zip(clips.get_names(CLIP_PREFIX), results, strict=True):
            transcripts = {}
            for role, recognizer in self.recognisers.items():
                if isinstance(recognizer, TranscriptFile):
                    transcripts[role] = recognizer.texts[clip_name]
                else:
                    transcripts[role] = clip_results[role]["text"]
            yield transcripts

    def _run_recognizer(self, recognizer: Recogniser, waveforms: Sequence[np.ndarray]) -> list[RecognitionResult]:
        """Transcribe each waveform. One that exceeds `recognizer.window` seconds is transcribed in segments."""
        segments_by_clip = [split_into_windows(waveform, recognizer.window) for waveform in waveforms]
        all_segments = list(chain.from_iterable(segments_by_clip))
        texts = list(recognizer.transcribe(all_segments, get_base_language(self.language), self.compute))
        remaining_texts = map(str.strip, texts)
        return [{"text": " ".join(islice(remaining_texts, len(segments)))} for segments in segments_by_clip]
