"""Inference with Kokoro's ONNX export, which cannot be trained."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute
from tailtune.errors import UserError
from tailtune.onnx_model import OnnxModel
from tailtune.storage.files import read_json
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.storage.hub import fetch_model_file
from tailtune.voices.base import FrontEnd, Layout, Line
from tailtune.voices.checkpoint_io import wrap_format_errors
from tailtune.voices.kokoro_front_end import MisakiFrontEnd
from tailtune.voices.phonemes import PhonemeFrontEnd

_SYNTHESIS_VERSION = 1
_MAX_PHONEMES = 510
_STYLE_CHANNELS = 256
# Keyed by the first letter of a speaker's name. Japanese and Mandarin speakers need another G2P than espeak-ng.
_LANGUAGES = {"a": "en-us", "b": "en", "e": "es", "f": "fr-fr", "h": "hi", "i": "it", "p": "pt-br"}
_ENGLISH_ALIASES = {"ʲ": ["j"], "r": ["ɹ"], "x": ["k"], "ɬ": ["l"]}  # as in Kokoro's upstream clients


class KokoroVoice:
    """One Kokoro speaker. The model has no sampling noise, so every seed gives the same clip.

    `source` is a hub repository or a directory, and `file` the model's path in it. The speaker's style vectors are
    read from `{speaker}.bin` in the directory `styles`, or else in `voices/` of `source`.
    """

    sample_rate = 24_000
    max_batch_size = 1  # each clip is cached at once, so an interruption loses at most one

    def __init__(
        self,
        source: str = "onnx-community/Kokoro-82M-v1.0-ONNX",
        speaker: str = "af_heart",
        styles: Path | None = None,
        file: str = "onnx/model.onnx",
    ) -> None:
        if (language := _LANGUAGES.get(speaker[:1])) is None:
            raise UserError(
                f"voice.speaker is {speaker}, and must start with one of {list(_LANGUAGES)}, as af_heart does."
            )
        if styles:
            style_path = fetch_model_file(str(styles), "voice.styles", f"{speaker}.bin")
        else:
            style_path = fetch_model_file(source, "voice.styles", f"voices/{speaker}.bin")
        tokenizer_path = fetch_model_file(source, "voice.source", "tokenizer.json")
        with wrap_format_errors("a Kokoro speaker", style_path):
            self.styles = np.fromfile(style_path, np.float32).reshape(_MAX_PHONEMES, 1, _STYLE_CHANNELS)
        with wrap_format_errors("Kokoro's tokenizer", tokenizer_path):
            vocabulary = read_json(tokenizer_path)["model"]["vocab"]
        self.model = OnnxModel(fetch_model_file(source, "voice.source", file), "voice.source")
        identity_parts = [hash_file(self.model.path), self.styles, vocabulary, language]
        self.front_end: FrontEnd
        if speaker[0] in "ab":
            self.front_end = PhonemeFrontEnd(language, vocabulary, Layout(), _ENGLISH_ALIASES)
        else:
            self.front_end = MisakiFrontEnd(language, vocabulary, Layout())
            identity_parts.append("misaki")
        self.name = f"kokoro-{speaker}"
        self.identity = compute_hash(*identity_parts)[:16]

    def keys(self, lines: Sequence[Line], compute: Compute) -> list[str]:
        """Return each line's cache key, which depends on its token ids and not on its seed."""
        model_settings = _SYNTHESIS_VERSION, self.identity, compute.device.type
        return [compute_hash(model_settings, self.front_end.encode(line.text, line.respell)) for line in lines]

    def synthesize_batch(self, lines: Sequence[Line], compute: Compute) -> AudioBatch:
        """Synthesize one line at a time, in chunks of at most `_MAX_PHONEMES` tokens."""
        clips = []
        for line in lines:
            chunks = self._split_ids(self.front_end.encode(line.text, line.respell))
            clips.append(np.concatenate([self._synthesize_ids(ids, compute) for ids in chunks]))
        return AudioBatch.from_clips(clips, self.sample_rate)

    def _split_ids(self, ids: list[int]) -> Iterator[list[int]]:
        """Yield chunks of at most `_MAX_PHONEMES` ids, split before a space where there is one."""
        space_id = self.front_end.vocabulary[" "]
        while len(ids) > _MAX_PHONEMES:
            space_indices = [index for index in range(1, _MAX_PHONEMES) if ids[index] == space_id]
            split_index = max(space_indices, default=_MAX_PHONEMES)
            yield ids[:split_index]
            ids = ids[split_index:]
        yield ids

    def _synthesize_ids(self, ids: list[int], compute: Compute) -> np.ndarray:
        input_ids = np.array([[0, *ids, 0]], np.int64)
        style = self.styles[min(len(ids), _MAX_PHONEMES - 1)]  # a speaker has one style vector per input length
        return self.model(compute, input_ids=input_ids, style=style, speed=np.ones(1, np.float32))[0].ravel()
