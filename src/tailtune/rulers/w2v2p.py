"""A ruler from any transformers CTC model whose labels are phones, such as wav2vec2 with espeak labels."""

import unicodedata
from collections.abc import Container, Iterator
from functools import cached_property
from pathlib import Path
from typing import override

import numpy as np
import regex

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE
from tailtune.errors import UserError
from tailtune.rulers.base import Heard, Ruler
from tailtune.rulers.ctc import decode_greedy, recognize_by_length
from tailtune.rulers.ctc_model import CtcModel
from tailtune.storage.files import read_json
from tailtune.storage.hashing import compute_hash
from tailtune.storage.hub import fetch_model_file
from tailtune.text.phones import split_label

_CONFIG_KEY = "ruler.w2v2p.source"
_SPECIAL_TOKEN_PATTERN = regex.compile(r"<.*>|\[[A-Z]+\]")
_ASCII_TO_IPA = str.maketrans(":NX", "ːŋχ")


def split_label_into_phones(label: str) -> tuple[str, ...]:
    """Convert a label to the common segmentation. Older espeak versions wrote some in ASCII, such as kh for kʰ."""
    if _SPECIAL_TOKEN_PATTERN.fullmatch(label):
        return ()
    label = regex.sub(r"(?<=.)h$", "ʰ", label).translate(_ASCII_TO_IPA)
    return tuple(phone for phone, _, _ in split_label(unicodedata.normalize("NFD", label)))


class CtcRuler(Ruler):
    """A multilingual phone recognizer. `source` is a hub name or directory."""

    def __init__(self, source: str = "facebook/wav2vec2-lv-60-espeak-cv-ft") -> None:
        self.source = str(Path(source).expanduser()) if source.startswith("~") else source
        self.name = "w2v2p"
        self.language = None

    @cached_property
    def _vocabulary(self) -> dict[str, int]:
        # The model's tokenizer requires a phonemizer, and decoding needs only `vocab.json`.
        vocabulary = read_json(fetch_model_file(self.source, _CONFIG_KEY, "vocab.json"))
        if all(map(str.isascii, vocabulary)):
            raise UserError(f"{_CONFIG_KEY}: the labels of {self.source} are not IPA phones.")
        return vocabulary

    @cached_property
    def labels(self) -> dict[int, tuple[str, ...]]:
        """Return the phones of each label id. A special token has none."""
        return {index: split_label_into_phones(label) for label, index in self._vocabulary.items()}

    @cached_property
    def inventory(self) -> Container[str]:  # type: ignore[override]
        """Return the phones that the model can emit, without loading its weights."""
        return frozenset(phone for phones in self.labels.values() for phone in phones)

    @cached_property
    def model(self) -> CtcModel:
        """Load the weights, downloading them if necessary."""
        _ = self._vocabulary  # reject a model of letters before its weights are downloaded
        return CtcModel(self.source, _CONFIG_KEY)

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        """Return a hash of the weights, the vocabulary and the input normalization."""
        normalizes_input = getattr(self.model.extractor, "do_normalize", None)
        return compute_hash(self.model.weights_hash, self._vocabulary, normalizes_input)[:16]

    @override
    def load(self) -> None:
        _ = self.model

    @override
    def recognize_batch(self, audio: AudioBatch, compute: Compute) -> list[Heard]:
        def recognize(waveforms: np.ndarray) -> Iterator[Heard]:
            logits = self.model.compute_logits(waveforms, compute)
            frame_seconds = waveforms.shape[1] / ASR_SAMPLE_RATE / logits.shape[1]
            for clip_logits in logits:
                emissions = decode_greedy(clip_logits, self.model.blank_id, frame_seconds)
                yield Heard.of((phone, time) for label_id, time in emissions for phone in self.labels.get(label_id, ()))

        return recognize_by_length(audio, recognize)
