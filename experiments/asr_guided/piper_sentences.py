"""Sentences of `test-clean`, synthesized by Piper's runtime and scored by models that took no part in training."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from piper_tts import PiperVoice, SynthesisConfig
from rapidfuzz.distance import Levenshtein

from tailtune import Compute, HeadRuler, Words, read_librispeech
from tailtune.corpora.audio import write_audio
from tailtune.probing.clips import CachedRecognizer, Clips, recognize_with_cache
from tailtune.probing.normalization import create_normalizer
from tailtune.probing.scoring import Scorer
from tailtune.probing.sentence_scores import score_sentences
from tailtune.probing.sentences import choose_sentences
from tailtune.recognisers.sphinx import SphinxRecognizer
from tailtune.storage.cache import Cache

LANGUAGE = "en-us"
SAMPLE = Words(sentences=200, max_words=8, enrich=0)


def sample_texts(speech_directory: Path, cache: Cache) -> list[str]:
    """Return the test sentences. The transcripts have no punctuation, so each gets a full stop."""
    corpus = read_librispeech(speech_directory / "LibriSpeech/test-clean")
    sentences, _ = choose_sentences(corpus, SAMPLE, LANGUAGE, 0, cache)
    return [f"{sentence.utterance.text}." for sentence in sentences]


def synthesize_with_piper(model_path: Path, texts: Sequence[str], output_directory: Path) -> list[Path]:
    """Write one file per text with the model's default sampling, unless all exist, and return their paths."""
    paths = [output_directory / f"{index:03d}.flac" for index in range(len(texts))]
    if not all(path.exists() for path in paths):
        onnxruntime.set_seed(0)
        runtime = PiperVoice.load(model_path)
        for text, path in zip(texts, paths, strict=True):
            chunks = [chunk.audio_float_array for chunk in runtime.synthesize(text, SynthesisConfig())]
            write_audio(path, np.concatenate(chunks), runtime.config.sample_rate)
    return paths


def score_audio(paths: Sequence[Path], texts: Sequence[str], cache: Cache) -> pd.DataFrame:
    """Return `score_sentences` under the wav2vec2 head, with PocketSphinx's `word_errors` of `words`."""
    compute = Compute.choose("cpu", "fp32")
    clips = Clips.from_recordings(paths)
    sphinx = SphinxRecognizer("recognisers.b")
    recognizer = CachedRecognizer(
        (sphinx.name, sphinx.identity),
        lambda waveforms: ({"text": text} for text in sphinx.transcribe(waveforms, LANGUAGE, compute)),
    )
    normalize_text = create_normalizer(LANGUAGE, SAMPLE.spellings)
    references = list(map(normalize_text, texts))
    results = recognize_with_cache(clips, {sphinx.name: recognizer}, cache)
    hypotheses = [normalize_text(result[sphinx.name]["text"]) for result in results]
    return score_sentences(clips, texts, Scorer([HeadRuler()], LANGUAGE, compute, cache)).assign(
        words=list(map(len, references)),
        word_errors=list(map(Levenshtein.distance, references, hypotheses, strict=True)),
    )
