"""A word recognizer from a transformers model, loaded at first use."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import transformers

from tailtune.compute import Compute
from tailtune.recognisers.base import Recogniser
from tailtune.recognisers.ctc import CtcRecognizer
from tailtune.recognisers.whisper import WhisperRecognizer
from tailtune.rulers.pretrained import load_pretrained


class PretrainedRecognizer:
    """Delegates to a Whisper or CTC recognizer. The model's config decides which, and may need a download itself.

    `source` is a hub name or directory, and `config_key` is the key to name in errors.
    """

    def __init__(self, source: str, config_key: str) -> None:
        self.source = source
        self.config_key = config_key
        self.name = Path(source).name

    @cached_property
    def _delegate(self) -> Recogniser:
        config = load_pretrained(transformers.AutoConfig, self.source, self.config_key)
        recognizer_class = WhisperRecognizer if config.model_type == "whisper" else CtcRecognizer
        return recognizer_class(self.source, self.config_key)

    @cached_property
    def identity(self) -> str:
        """Return the delegate's hash of its weights and decoding settings."""
        return self._delegate.identity

    @cached_property
    def english_only(self) -> bool:
        """Return whether the model is an English-only Whisper."""
        return self._delegate.english_only

    @cached_property
    def window(self) -> float:
        """Return the maximum input duration in seconds."""
        return self._delegate.window

    def load(self) -> None:
        """Download, load and validate the model."""
        _ = self._delegate

    def transcribe(self, clips: Sequence[np.ndarray], language: str, compute: Compute) -> Iterable[str]:
        """Return the greedy transcript of each clip, loading the model if necessary."""
        return self._delegate.transcribe(clips, language, compute)
