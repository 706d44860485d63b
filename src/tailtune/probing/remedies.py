"""Remedies for a weak utterance-initial consonant: synthesize a prefix before the text, and trim it off."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE, resample
from tailtune.errors import UserError
from tailtune.probing.carrier_phrases import CarrierPhrases
from tailtune.rulers.base import Heard, Ruler, validate_ruler
from tailtune.storage.hashing import compute_hash
from tailtune.text.align import align_phones
from tailtune.text.g2p import phonemize_text
from tailtune.voices.base import FrontEnd, Line, TimedVoice, Voice, synthesize_validated_batch, validate_voice
from tailtune.voices.vits.piper_front_end import PiperFrontEnd

_CACHE_VERSION = 1
MARGIN_SECONDS = 0.08  # the minimum audio that is kept before the text
_SEARCH_SECONDS = 0.12  # the window before the margin that is searched for the lowest energy
_FADE_SECONDS = 0.005
_PAUSE_OFFSET_IDS = 3  # from the text's first id, back over a space and its padding, to the end of the prefix
_RULER_LAG_SECONDS = 0.04  # a CTC ruler emits a phone some time after its onset


@dataclass
class LeadInVoice:
    """A voice that synthesizes `prefix(text)` before each text, and trims it off.

    The text is located by the predicted durations of `voice`, or by the phone alignment of `ruler` if one is set.
    """

    voice: Voice
    prefix: Callable[[str], str]
    ruler: Ruler | None = None
    language: str = "en-us"  # of the phones that the ruler's output is aligned with

    def __post_init__(self) -> None:
        validate_voice(self.voice)
        if self.ruler:
            validate_ruler(self.ruler)
        elif not isinstance(self.voice, TimedVoice):
            raise UserError(f"{self.voice.name} predicts no durations to trim a lead-in by. Use cut=ruler.")
        self._separator = " "
        front_end = self.voice.front_end
        if isinstance(front_end, PiperFrontEnd):
            # Piper synthesizes each sentence separately, so a prefix that ends a sentence would have no effect.
            self.voice = copy.copy(self.voice)
            self.voice.front_end = replace(front_end, join_sentences=True)
            # An empty phoneme block keeps the prefix's full stop, which espeak-ng omits before a lowercase word.
            self._separator = " [[]]"
        self.name = self.voice.name
        self.identity = self.voice.identity
        self.sample_rate = self.voice.sample_rate
        self.front_end: FrontEnd = self.voice.front_end

    def keys(self, lines: Sequence[Line], compute: Compute) -> list[str]:
        """Return each line's cache key, which also depends on the prefix and the ruler."""
        untrimmed_keys = self.voice.keys([self._prepend_prefix(line) for line in lines], compute)
        ruler_identity = self.ruler.identity if self.ruler else None
        return [
            compute_hash("lead-in", _CACHE_VERSION, untrimmed_key, line.text, ruler_identity)
            for untrimmed_key, line in zip(untrimmed_keys, lines, strict=True)
        ]

    def synthesize_batch(self, lines: Sequence[Line], compute: Compute) -> AudioBatch:
        """Return one clip per line, at `sample_rate`, with the prefix trimmed off."""
        prefixed_lines = [self._prepend_prefix(line) for line in lines]
        clips = synthesize_validated_batch(self.voice, prefixed_lines, compute).to_clips()
        if self.ruler:
            resampled_clips = (resample(clip, self.sample_rate, ASR_SAMPLE_RATE) for clip in clips)
            hypotheses = self.ruler.recognize_batch(AudioBatch.from_clips(resampled_clips, ASR_SAMPLE_RATE), compute)
            start_times = [
                self._estimate_start_time(self.ruler, prefixed_line.text, line.text, hypothesis)
                for prefixed_line, line, hypothesis in zip(prefixed_lines, lines, hypotheses, strict=True)
            ]
        else:
            assert isinstance(self.voice, TimedVoice)
            durations = self.voice.predict_durations(prefixed_lines, compute)
            start_times = [
                id_durations[: self._find_start_index(prefixed_line.text, line.text)].sum()
                for prefixed_line, line, id_durations in zip(prefixed_lines, lines, durations, strict=True)
            ]
        trimmed_clips = [
            trim_lead_in(clip, self.sample_rate, start_time)
            for clip, start_time in zip(clips, start_times, strict=True)
        ]
        return AudioBatch.from_clips(trimmed_clips, self.sample_rate)

    def _prepend_prefix(self, line: Line) -> Line:
        """Prepend the prefix and a forced pause. Without the pause, voices often leave no silence to cut in."""
        prefixed_text = f"{self.prefix(line.text)}{self._separator}{line.text}"
        pause_index = max(self._find_start_index(prefixed_text, line.text) - _PAUSE_OFFSET_IDS, 0)
        return Line(prefixed_text, line.seed, hold=pause_index)

    def _find_start_index(self, prefixed_text: str, text: str) -> int:
        """Return the index in the ids of `prefixed_text` at which `text` starts, after its begin-of-utterance id."""
        return len(self.front_end.encode(prefixed_text)) - len(self.front_end.encode(text)) + 1

    def _estimate_start_time(self, ruler: Ruler, prefixed_text: str, text: str, hypothesis: Heard) -> float:
        """Return the start of `text` in seconds. If its first phone is deleted, use the last recognized one before."""
        expected_phones = phonemize_text(prefixed_text, self.language).phones
        prefix_phone_count = len(expected_phones) - len(phonemize_text(text, self.language).phones)
        hypothesis = ruler.regrouped(hypothesis, expected_phones)
        *prefix_indices, first_index = align_phones(expected_phones, hypothesis.phones)[: prefix_phone_count + 1]
        if first_index is not None:
            return hypothesis.times[first_index] - _RULER_LAG_SECONDS
        for index in reversed(prefix_indices):
            if index is not None:
                return hypothesis.times[index] + MARGIN_SECONDS + _SEARCH_SECONDS
        return 0.0


def trim_lead_in(audio: np.ndarray, sample_rate: int, start_time: float) -> np.ndarray:
    """Cut `audio`, [samples], at the lowest energy at least `MARGIN_SECONDS` before `start_time`, in seconds.

    The remainder is faded in, so that it does not click.
    """
    fade_samples = int(_FADE_SECONDS * sample_rate)
    min_remaining_samples = sample_rate // 100
    latest_cut = min(int((start_time - MARGIN_SECONDS) * sample_rate), len(audio) - min_remaining_samples)
    if latest_cut <= 0:
        return audio
    earliest_cut = max(latest_cut - int(_SEARCH_SECONDS * sample_rate), 0)
    energy = np.convolve(audio[earliest_cut : latest_cut + fade_samples] ** 2, np.ones(fade_samples), "valid")
    trimmed = audio[earliest_cut + int(energy.argmin()) :].copy()
    trimmed[:fade_samples] *= np.linspace(0, 1, fade_samples, dtype=trimmed.dtype)
    return trimmed


def speak_with_lead_in(
    voice: Voice,
    text: str,
    lead_in: str = "Right,",
    seed: int = 0,
    ruler: Ruler | None = None,
    language: str = "en-us",
    compute: Compute | None = None,
) -> np.ndarray:
    """Apply remedy W1: synthesize `text` after `lead_in`, and trim `lead_in` off.

    Return float32 audio, [samples], at `voice.sample_rate`.
    """
    lead_in_voice = LeadInVoice(voice, lambda _: lead_in, ruler, language)
    return lead_in_voice.synthesize_batch([Line(text, seed)], compute or Compute.choose()).to_clips()[0]


def create_remedy_voices(
    voice: Voice, carrier_phrases: CarrierPhrases, ruler: Ruler | None, language: str
) -> dict[str, LeadInVoice]:
    """Wrap `voice` for each remedy. The prefix is a lead-in (W1), a warm-up sentence (W2) or the text itself (W3)."""
    lead_in = carrier_phrases.lead_in
    warm_up = carrier_phrases.warm_up
    if not (lead_in and warm_up):
        raise UserError(f"The remedies need `lead_in` and `warm_up`. Add both to probe.frames for {language}.")
    # A voice without the sentence-final mark cannot end a sentence, so its W2 equals W1.
    can_end_sentence = warm_up[-1] not in voice.front_end.dropped(warm_up)
    prefixes: dict[str, Callable[[str], str]] = {
        "W1": lambda _: lead_in,
        "W2": lambda _: warm_up if can_end_sentence else lead_in,
        "W3": lambda text: text,
    }
    return {name: LeadInVoice(voice, prefix, ruler, language) for name, prefix in prefixes.items()}
