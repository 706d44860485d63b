"""Word recognition with a transformers CTC model whose labels are letters."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
import transformers

from tailtune.compute import Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE
from tailtune.rulers.ctc_model import CtcModel
from tailtune.rulers.pretrained import load_tokenizer
from tailtune.storage.hashing import compute_hash

_MIN_SAMPLES = ASR_SAMPLE_RATE // 10  # a shorter clip is padded with zeros


class CtcRecognizer:
    """Decodes greedily, with no language model.

    `source` is a hub name or directory, and `config_key` is the key to name in errors.
    """

    english_only = False
    window = 30.0  # the model has no limit, but the cost of attention is quadratic in the duration

    def __init__(self, source: str, config_key: str = "source") -> None:
        self.model = CtcModel(source, config_key)
        self.tokenizer = load_tokenizer(transformers.AutoTokenizer, source, config_key, "vocab.json", "tokenizer.json")
        self.name = Path(source).name
        self.identity = compute_hash(self.model.weights_hash, self.tokenizer.get_vocab())[:16]

    def transcribe(self, clips: Sequence[np.ndarray], language: str, compute: Compute) -> Iterator[str]:
        """Transcribe one clip at a time, because batch padding changes the output of models with group norm."""
        for clip in clips:
            padded_clip = np.pad(clip, (0, max(_MIN_SAMPLES - len(clip), 0)))
            logits = self.model.compute_logits(padded_clip[None], compute)
            yield self.tokenizer.decode(torch.argmax(logits[0], -1).tolist())
