"""Whole-sentence measures of a voice or of recordings: phone errors, duration and predicted MOS."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from rapidfuzz.distance import Levenshtein

from tailtune.probing.clips import Clips
from tailtune.probing.naturalness import predict_mos
from tailtune.probing.scoring import Scorer
from tailtune.storage.files import read_text
from tailtune.storage.hashing import derive_seed
from tailtune.text.g2p import get_base_language, phonemize_text
from tailtune.voices.base import Line, Voice

_SHIPPED_SENTENCES_PATH = Path(__file__).parent / "data" / "sentences.yaml"
_GENERATED_WORD_COUNT = 8
_GENERATED_VOCABULARY_SIZE = 2000


def load_ordinary_sentences(language: str, words: Sequence[str], count: int) -> list[str]:
    """Return up to `count` shipped sentences, or in a language without any, sequences of its frequent `words`."""
    shipped = yaml.load(read_text(_SHIPPED_SENTENCES_PATH), yaml.BaseLoader)
    if sentences := shipped.get(get_base_language(language)):
        return sentences[:count]
    rng = np.random.default_rng(0)
    word_matrix = rng.choice(words[:_GENERATED_VOCABULARY_SIZE], (count, _GENERATED_WORD_COUNT))
    return list(dict.fromkeys(" ".join(sentence_words) + "." for sentence_words in word_matrix))


def synthesize_sentences(voice: Voice, texts: Sequence[str], scorer: Scorer, seed: int) -> Clips:
    """Return one clip per text. Its noise depends on `seed` and the text only, so two voices are paired."""
    return scorer.synthesize_clips(voice, [Line(text, derive_seed("sentence", seed, text)) for text in texts])


def score_sentences(clips: Clips, texts: Sequence[str], scorer: Scorer) -> pd.DataFrame:
    """Return a row per text with `phones`, `errors` under the first ruler, `seconds`, `mos` and `clip`."""
    ruler = scorer.rulers[0]
    expected_phones = [phonemize_text(text, scorer.language).phones for text in texts]
    error_counts = [
        Levenshtein.distance(expected, ruler.regrouped(hypotheses[ruler.name], expected).phones)
        for expected, hypotheses in zip(expected_phones, scorer.recognize_phones(clips), strict=True)
    ]
    return pd.DataFrame(
        {
            "text": texts,
            "phones": [len(phones) for phones in expected_phones],
            "errors": error_counts,
            "seconds": [len(waveform) / clips.sample_rate for waveform in clips.load(range(len(texts)))],
            "mos": predict_mos(clips, scorer.compute.device, scorer.cache),
            "clip": clips.get_names(),
        }
    )
