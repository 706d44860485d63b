"""ZIPA's CTC models, from their ONNX files. They emit single IPA characters, and each diacritic separately."""

import unicodedata
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import override

import numpy as np
import torch
from torchaudio.compliance import kaldi

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE
from tailtune.errors import UserError
from tailtune.onnx_model import OnnxModel
from tailtune.rulers.base import Heard, Ruler
from tailtune.rulers.ctc import decode_greedy, recognize_by_length
from tailtune.storage.files import read_text
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.storage.hub import fetch_model_file

_CONFIG_KEY = "ruler.zipa.source"
_BLANK_ID = 0
_ESPEAK_SPELLINGS = {"g": "ɡ", "l̴": "ɫ", "ə˞": "ɚ", "ɜ˞": "ɝ"}  # by ZIPA's spelling of the same phone
_AFFRICATES = {"tʃ", "dʒ", "tɕ", "dʑ", "ʈʂ", "ɖʐ"}  # those that are one phone in every language
_MAX_GROUP_SIZE = 3  # the number of ZIPA's phones in one espeak phone, as in aɪə


def compute_filter_bank(audio: np.ndarray) -> np.ndarray:
    """Compute lhotse's default log-mel filter bank [frames, 80] of `audio`, [samples] in ±1 at 16 kHz."""
    waveform = torch.from_numpy(audio)[None]
    features = kaldi.fbank(
        waveform, num_mel_bins=80, high_freq=-400, snip_edges=False, sample_frequency=ASR_SAMPLE_RATE
    )
    return features.numpy()


def join_tokens(tokens: Iterable[tuple[str, float]]) -> Heard:
    """Join (character, seconds) pairs into phones with their diacritics. A word boundary separates, and is dropped."""
    phones: list[str] = []
    times: list[float] = []
    for token, time in tokens:
        if phones and (_is_diacritic(token) or phones[-1] + token in _AFFRICATES):
            phones[-1] += token
        else:
            phones.append(token)
            times.append(time)
    timed_phones = zip(phones, times, strict=True)
    return Heard.of((_convert_to_espeak(phone), time) for phone, time in timed_phones if phone[0].isalpha())


def _is_diacritic(token: str) -> bool:
    return unicodedata.category(token[0]) in ("Mn", "Lm", "Sk")


def _convert_to_espeak(phone: str) -> str:
    for zipa_spelling, espeak_spelling in _ESPEAK_SPELLINGS.items():
        phone = phone.replace(zipa_spelling, espeak_spelling)
    return unicodedata.normalize("NFC", phone)


def _convert_from_espeak(phone: str) -> str:
    for zipa_spelling, espeak_spelling in _ESPEAK_SPELLINGS.items():
        phone = phone.replace(espeak_spelling, zipa_spelling)
    return phone


@dataclass(frozen=True)
class CharacterInventory:
    """The espeak phones that can be spelled with `characters`, in composed or decomposed form."""

    characters: frozenset[str]

    def __contains__(self, phone: object) -> bool:
        return all(
            character in self.characters or self.characters.issuperset(unicodedata.normalize("NFD", character))
            for character in _convert_from_espeak(str(phone))
        )


class ZipaRuler(Ruler):
    """A multilingual phone recognizer. `source` is a hub name or directory with `tokens.txt` and the ONNX `file`."""

    def __init__(self, source: str = "anyspeech/zipa-small-crctc-500k", file: str = "model.onnx") -> None:
        self.source = source
        self.file = file
        self.name = "zipa"
        self.language = None

    @cached_property
    def tokens(self) -> dict[int, str]:
        """Return the character of each label id, from `tokens.txt`."""
        return _read_tokens(fetch_model_file(self.source, _CONFIG_KEY, "tokens.txt"))

    @cached_property
    def inventory(self) -> Container[str]:  # type: ignore[override]
        """Return the phones that the model can spell, without loading its weights."""
        return CharacterInventory(frozenset(self.tokens.values()))

    @cached_property
    def model(self) -> OnnxModel:
        """Load the ONNX file, downloading it if necessary."""
        _ = self.tokens  # reject an invalid tokens.txt before the weights are downloaded
        return OnnxModel(fetch_model_file(self.source, _CONFIG_KEY, self.file), _CONFIG_KEY)

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        """Return a hash of the ONNX file and the tokens."""
        return compute_hash(hash_file(self.model.path), sorted(self.tokens.items()))[:16]

    @override
    def load(self) -> None:
        _ = self.model

    @override
    def recognize_batch(self, audio: AudioBatch, compute: Compute) -> list[Heard]:
        def recognize(waveforms: np.ndarray) -> Iterable[Heard]:
            features = np.stack([compute_filter_bank(waveform) for waveform in waveforms])
            feature_lengths = np.full(len(features), features.shape[1], np.int64)
            logits, frame_counts = self.model(compute, x=features, x_lens=feature_lengths)[:2]
            for clip_logits, frame_count in zip(logits, frame_counts, strict=True):
                frame_seconds = waveforms.shape[1] / ASR_SAMPLE_RATE / frame_count
                emissions = decode_greedy(torch.from_numpy(clip_logits[:frame_count]), _BLANK_ID, frame_seconds)
                yield join_tokens((self.tokens[label_id], time) for label_id, time in emissions)

        return recognize_by_length(audio, recognize)

    @override
    def regrouped(self, heard: Heard, expected: Sequence[str]) -> Heard:
        """Join adjacent phones that form a phone of `expected`. Whether ts or aɪ is one phone depends on the word."""
        expected_phones = set(expected)
        timed_phones = []
        start = 0
        while start < len(heard.phones):
            stop = start + _find_group_size(heard.phones[start : start + _MAX_GROUP_SIZE], expected_phones)
            timed_phones.append(("".join(heard.phones[start:stop]), heard.times[start]))
            start = stop
        return Heard.of(timed_phones)


def _find_group_size(phones: Sequence[str], expected_phones: Container[str]) -> int:
    """Return the length of the longest prefix of `phones` that spells an expected phone, or 1 if none does."""
    for size in range(len(phones), 1, -1):
        if "".join(phones[:size]) in expected_phones:
            return size
    return 1


def _read_tokens(path: Path) -> dict[int, str]:
    try:
        rows = [line.split() for line in read_text(path).split("\n") if line.strip()]
        return {int(label_id): token for token, label_id in rows}
    except ValueError:
        raise UserError(f"{_CONFIG_KEY}: each line of {path} must be a token, a space and its id.") from None
