"""Phone-level scoring, shared by the training curves, the audit and the human baselines (floors)."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from tailtune.analysis.tokens import CORRECT, DELETED, SUBSTITUTED, UNJUDGEABLE
from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE
from tailtune.errors import UnsupportedLanguageError, UserError
from tailtune.probing.clips import CachedRecognizer, Clips, RecognitionResult, recognize_with_cache
from tailtune.rulers.base import Heard, Ruler, validate_ruler
from tailtune.storage.cache import Cache
from tailtune.storage.hub import load_available_models
from tailtune.text.align import align_phones, get_aligned_phones
from tailtune.text.g2p import get_g2p_version, phonemize_text
from tailtune.text.phones import relax_phone
from tailtune.text.spans import Span
from tailtune.voices.base import Line, Voice

SCORER_VERSION = 1  # increment with any change to spans, alignment or outcomes: a floor is valid for one version


def classify_phone_outcomes(
    expected_phones: Sequence[str], predicted_phones: Sequence[str], spans: Sequence[Span], inventory: Container[str]
) -> Iterator[dict[str, Any]]:
    """Yield each span's outcome columns, from one alignment of the whole utterance.

    A span with a phone outside the ruler's `inventory` is unjudgeable.
    """
    alignment = align_phones(expected_phones, predicted_phones)
    for span in spans:
        aligned_phones = get_aligned_phones(span.indices, alignment, predicted_phones)
        if any(phone not in inventory for phone in span.phones):
            outcome = UNJUDGEABLE
        elif aligned_phones == span.phones:
            outcome = CORRECT
        elif aligned_phones:
            outcome = SUBSTITUTED
        else:
            outcome = DELETED
        yield {
            "expected": " ".join(span.phones),
            "heard": " ".join(aligned_phones),
            "outcome": outcome,
            "relaxed": list(map(relax_phone, aligned_phones)) == list(map(relax_phone, span.phones)),
        }


@dataclass(frozen=True)
class Scorer:
    """Scores the output of phone recognizers (`rulers`) against the G2P of `language`. Clips and results are cached."""

    rulers: Sequence[Ruler]
    language: str
    compute: Compute
    cache: Cache

    def __post_init__(self) -> None:
        phonemize_text("", self.language)  # raises for an unknown language
        ruler_names = [ruler.name for ruler in self.rulers]
        if len(set(ruler_names)) < len(ruler_names):
            raise UserError(f"Rulers must have different names, but their names are {ruler_names}.")
        for ruler in self.rulers:
            validate_ruler(ruler)
            if ruler.language not in (None, self.language):
                raise UnsupportedLanguageError(
                    f"The ruler {ruler.name} judges {ruler.language} only, and language is {self.language}. "
                    "Use ruler=w2v2p or ruler=zipa, or fit one with `tailtune ruler fit`."
                )

    def load(self) -> None:
        """Load every ruler. `DownloadDisabledError` is raised only after all were tried."""
        if errors := load_available_models({ruler.name: ruler for ruler in self.rulers}):
            raise next(iter(errors.values()))

    def build_record(self) -> dict[str, Any]:
        """Return the settings and versions that the scores depend on, for a run's `setup`."""
        return {
            "rulers": [{"name": ruler.name, "identity": ruler.identity} for ruler in self.rulers],
            "language": self.language,
            "g2p": get_g2p_version(),
            "scorer": SCORER_VERSION,
            "compute": self.compute.label,
        }

    def synthesize_clips(self, voice: Voice, lines: Sequence[Line]) -> Clips:
        """Return one lazy clip per line. It is synthesized when it is first loaded."""
        return Clips.from_synthesis(voice, lines, self.compute, self.cache)

    def recognize_phones(self, clips: Clips) -> list[dict[str, Heard]]:
        """Return each clip's phone hypotheses by ruler name."""
        recognizers = {
            ruler.name: CachedRecognizer((ruler.identity, self.compute.label), partial(self._run_ruler, ruler))
            for ruler in self.rulers
        }
        return [
            {name: Heard(tuple(result["phones"]), tuple(result["times"])) for name, result in clip_results.items()}
            for clip_results in recognize_with_cache(clips, recognizers, self.cache)
        ]

    def _run_ruler(self, ruler: Ruler, waveforms: list[np.ndarray]) -> Iterator[RecognitionResult]:
        return map(asdict, ruler.recognize_batch(AudioBatch.from_clips(waveforms, ASR_SAMPLE_RATE), self.compute))

    def score_tokens(self, text: str, spans: Sequence[Span], hypotheses: dict[str, Heard]) -> Iterator[dict[str, Any]]:
        """Yield a token-table row for each ruler and span, from the `hypotheses` of one clip of `text`."""
        expected_phones = phonemize_text(text, self.language).phones
        for ruler in self.rulers:
            predicted_phones = ruler.regrouped(hypotheses[ruler.name], expected_phones).phones
            outcomes = classify_phone_outcomes(expected_phones, predicted_phones, spans, ruler.inventory)
            for span, outcome in zip(spans, outcomes, strict=True):
                yield {
                    "letter": span.letter,
                    "word": span.word,
                    "position": span.position,
                    "frame": span.frame,
                    "ruler": ruler.name,
                    **outcome,
                }
