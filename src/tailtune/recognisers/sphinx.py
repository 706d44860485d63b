"""PocketSphinx, with the English model that its package includes. The package is the optional extra `words`."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import TYPE_CHECKING

import joblib
import numpy as np

from tailtune.corpora.audio import ASR_SAMPLE_RATE, convert_to_pcm
from tailtune.errors import UserError

if TYPE_CHECKING:
    from pocketsphinx import Decoder

    from tailtune.compute import Compute


class SphinxRecognizer:
    """An HMM recognizer for English. The constructor raises `UserError` if the package is not installed.

    `config_key` is the key that selected this recognizer, such as `recognisers.b`.
    """

    name = "pocketsphinx"
    english_only = True
    window = math.inf

    def __init__(self, config_key: str) -> None:
        if not find_spec("pocketsphinx"):
            raise UserError(
                f"{config_key}=pocketsphinx needs the extra words. "
                "In a clone of the repository, run: pip install '.[words]'\n"
                f"Or choose another recognizer: set {config_key}, or watch.{config_key} under watch=words."
            )
        self.identity = version("pocketsphinx")

    def load(self) -> None:
        """Do nothing: the model is part of the package, and each worker process loads a decoder."""

    def transcribe(self, clips: Sequence[np.ndarray], language: str, compute: Compute) -> Iterator[str]:
        """Transcribe `clips` in `compute.threads` processes, because a decoder is single-threaded."""
        pool = joblib.Parallel(compute.threads, return_as="generator", max_nbytes=None)
        return pool(joblib.delayed(_decode_pcm)(convert_to_pcm(clip).tobytes()) for clip in clips)


@cache
def _load_decoder() -> Decoder:
    from pocketsphinx import Decoder

    return Decoder(samprate=ASR_SAMPLE_RATE, loglevel="FATAL")


def _decode_pcm(pcm: bytes) -> str:
    decoder = _load_decoder()
    decoder.reinit_feat()  # resets the noise estimate of the previous clip
    decoder.start_utt()
    decoder.process_raw(pcm, full_utt=True)
    decoder.end_utt()
    hypothesis = decoder.hyp()
    return hypothesis.hypstr if hypothesis else ""
