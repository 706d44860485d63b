"""Fitting a phone recognizer (ruler) on a corpus of human recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveInt
from torch import nn

from tailtune.arguments import validate_value
from tailtune.compute import Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE, read_audio
from tailtune.corpora.base import Corpus, Utterance
from tailtune.corpora.validation import MAX_CHARACTERS, read_declared_duration, validate_corpus
from tailtune.errors import UserError
from tailtune.inference import copy_for_inference
from tailtune.progress import show_progress
from tailtune.rulers.encoders import load_encoder
from tailtune.rulers.fingerprints import compute_fingerprint
from tailtune.rulers.fit import EncodedUtterance, compute_phone_error_rate, encode_utterance, fit_head
from tailtune.rulers.head import FORMAT
from tailtune.storage.cache import Cache
from tailtune.storage.tensors import write_tensors
from tailtune.text.g2p import get_g2p_version, phonemize_text

_HELD_OUT_DIVISOR = 20  # one utterance in this many is held out
MAX_PHONE_ERROR_RATE = 0.5  # on held-out utterances; the shipped heads have about 0.1 or less


def fit_ruler(
    corpus: Corpus,
    out: Path | str,
    *,
    language: str = "en-us",
    encoder: str = "facebook/wav2vec2-base-960h",
    layers: Sequence[int] = (7,),
    hidden: int = 128,
    minutes: float = 180,
    epochs: int = 12,
    seed: int = 0,
    compute: Compute | None = None,
    cache: Cache | None = None,
) -> dict[str, Any]:
    """Write a phone head for `layers` of `encoder` to `out`, fitted on up to `minutes` of speech. Return its header.

    Raise `UserError` and write nothing if the held-out phone error rate exceeds `MAX_PHONE_ERROR_RATE`.
    """
    validate_value(PositiveInt, epochs, "--epochs")
    validate_value(NonNegativeInt, hidden, "--hidden")
    validate_value(NonNegativeInt, seed, "--seed")
    out = Path(out).expanduser()
    if out.exists():
        raise UserError(f"{out} exists already. Choose another file for the new head.")
    compute = compute or Compute.choose()
    utterances, seconds = _sample_utterances(corpus, language, 60 * minutes, seed, cache or Cache())
    if len(utterances) < _HELD_OUT_DIVISOR:
        raise UserError(
            f"A ruler needs at least {_HELD_OUT_DIVISOR} utterances in {language}, and only {len(utterances)} of "
            f"{corpus.name} are usable. Check --language ({language}), raise --minutes ({minutes:g}), or use a "
            "larger corpus."
        )

    network, weights_hash = load_encoder(encoder, layers, "encoder")
    examples, fingerprints = _encode_utterances(utterances, copy_for_inference(network, compute), language, compute)
    held_out_count = len(examples) // _HELD_OUT_DIVISOR
    training_examples = examples[held_out_count:]
    inventory = sorted({phone for example in training_examples for phone in example.phones})
    head = fit_head(training_examples, inventory, hidden, epochs, compute, seed)
    error_rate = compute_phone_error_rate(head, inventory, examples[:held_out_count])
    if error_rate > MAX_PHONE_ERROR_RATE:
        raise UserError(
            f"The phone error rate on held-out utterances is {error_rate:.1%}, and the limit is "
            f"{MAX_PHONE_ERROR_RATE:.0%}, so {out} was not written. Check that the transcripts match the audio and "
            f"--language ({language}). Then use more speech ({seconds / 60:.1f} minutes), more --epochs ({epochs}), "
            f"or another --encoder ({encoder}) or --layers ({' '.join(map(str, layers))})."
        )

    header = {
        "format": FORMAT,
        "language": language,
        "g2p": get_g2p_version(),
        "encoder": encoder,
        "encoder_digest": weights_hash,
        "layers": sorted(set(layers)),
        "width": examples[0].features.shape[1],
        "hidden": hidden,
        "phones": inventory,
        "corpus": corpus.name,
        "minutes": round(seconds / 60, 1),
        "epochs": epochs,
        "seed": seed,
        "held_out_phone_error_rate": round(error_rate, 4),
        "training_fingerprints": sorted(fingerprints[held_out_count:]),
    }
    write_tensors(out, {name: tensor.numpy() for name, tensor in head.state_dict().items()}, header)
    return header


def _sample_utterances(
    corpus: Corpus, language: str, max_seconds: float, seed: int, cache: Cache
) -> tuple[list[Utterance], float]:
    """Return valid utterances in random order, and their total duration in seconds, up to `max_seconds`.

    The rest of the corpus is not opened.
    """
    corpus = corpus.apply_casing(language)
    sample: dict[int, Utterance] = {}  # by index in the corpus
    declared_seconds = 0.0
    for index in np.random.default_rng(seed).permutation(len(corpus.utterances)):
        utterance = corpus.utterances[index]
        if not utterance.audio or phonemize_text(utterance.text[:MAX_CHARACTERS], language).has_language_switch:
            continue
        declared_seconds += read_declared_duration(utterance.audio)
        if sample and declared_seconds > max_seconds:
            break
        sample[index] = utterance
    if not sample and not corpus.problems:  # for example, because `language` is wrong
        return [], 0.0
    sampled_corpus = replace(corpus, utterances=tuple(sample[index] for index in sorted(sample)))
    validated = validate_corpus(sampled_corpus, cache, language)
    valid_utterances = set(validated.corpus.utterances)
    utterances = [utterance for utterance in sample.values() if utterance in valid_utterances]
    return utterances, sum(validated.seconds.values())


def _encode_utterances(
    utterances: Sequence[Utterance], encoder: nn.Module, language: str, compute: Compute
) -> tuple[list[EncodedUtterance], list[str]]:
    """Return the training example and the fingerprint of each utterance, decoding its audio once."""
    examples = []
    fingerprints = []
    with show_progress("Encoding", len(utterances)) as advance:
        for utterance in utterances:
            assert utterance.audio
            audio = read_audio(utterance.audio, ASR_SAMPLE_RATE)
            phones = phonemize_text(utterance.text, language).phones
            examples.append(encode_utterance(encoder, audio, phones, compute))
            fingerprints.append(compute_fingerprint(utterance.text, audio))
            advance(1)
    return examples, fingerprints
