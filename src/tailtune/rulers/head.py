"""A ruler made of a frozen speech encoder and a small CTC phone head."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import override

import numpy as np
import torch
from torch import Tensor, nn

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute
from tailtune.errors import UserError
from tailtune.inference import InferenceModelCache
from tailtune.rulers.base import Heard, Ruler
from tailtune.rulers.ctc import decode_greedy, recognize_by_length
from tailtune.rulers.encoders import FRAME_SECONDS, load_encoder
from tailtune.storage.files import read_json
from tailtune.storage.hashing import hash_file
from tailtune.storage.tensors import read_tensors

FORMAT = 1  # the version of the head file format
SHIPPED_HEAD_DIRECTORY = Path(__file__).parent / "heads"
_BLANK_ID = 0


class PhoneHead(nn.Sequential):
    """A linear CTC output layer, preceded by a convolution over five frames if `hidden_channels` is not 0."""

    def __init__(self, width: int, phone_count: int, hidden_channels: int) -> None:
        hidden_layers = [nn.Conv1d(width, hidden_channels, 5, padding=2), nn.GELU()] if hidden_channels else []
        super().__init__(*hidden_layers, nn.Conv1d(hidden_channels or width, 1 + phone_count, 1))

    def forward(self, features: Tensor) -> Tensor:
        """Map `features` [clips, frames, width] to logits [clips, frames, 1 + phones], with the CTC blank first."""
        return super().forward(features.transpose(1, 2)).transpose(1, 2)


def decode_phones(logits: Tensor, inventory: Sequence[str]) -> Heard:
    """Decode one clip's `logits` [frames, 1 + phones] greedily. Label `i` is `inventory[i - 1]`."""
    emissions = decode_greedy(logits, _BLANK_ID, FRAME_SECONDS)
    return Heard.of((inventory[label_id - 1], time) for label_id, time in emissions)


class HeadRuler(Ruler):
    """A phone recognizer that applies a `PhoneHead` to the features of a frozen encoder.

    `source` is a shipped head (`wav2vec2`, `whisper`) or a file from `tailtune ruler fit`. `encoder` is a local copy
    of the encoder that the head names, for machines that cannot reach the hub.
    """

    def __init__(self, source: str | Path = "wav2vec2", encoder: str | None = None) -> None:
        shipped_path = SHIPPED_HEAD_DIRECTORY / f"{source}.safetensors"
        path = shipped_path if shipped_path.is_file() else Path(source).expanduser()
        arrays, self.header = read_tensors(path, "ruler head", FORMAT)
        self.name = path.stem
        self.identity = hash_file(path)[:16]
        self.language: str | None = self.header["language"]
        self.inventory = frozenset(self.header["phones"])
        self.head = PhoneHead(self.header["width"], len(self.header["phones"]), self.header["hidden"])
        self.head.requires_grad_(False)
        self.head.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
        self._path = path
        self._encoder_source = encoder or self.header["encoder"]
        self._head_copies = InferenceModelCache(self.head)

    @cached_property
    def encoder(self) -> nn.Module:
        """Load the encoder, and raise `UserError` if its weights differ from those that the head was fitted on."""
        encoder, weights_hash = load_encoder(self._encoder_source, self.header["layers"], "the ruler's encoder")
        if weights_hash != self.header["encoder_digest"]:
            raise UserError(
                f"The weights of {self._encoder_source} are not those that the head {self._path} was fitted on."
            )
        return encoder

    @cached_property
    def _encoder_copies(self) -> InferenceModelCache[nn.Module]:
        return InferenceModelCache(self.encoder)

    @override
    def load(self) -> None:
        _ = self.encoder

    def get_training_fingerprints(self) -> list[str] | None:
        """Return the fingerprints of the recordings that the head was fitted on, or None if they were not recorded."""
        if "training_fingerprints" in self.header:
            return self.header["training_fingerprints"]
        # The shipped heads have theirs in a separate file, because existing floors store the hash of the head file.
        record = read_json(SHIPPED_HEAD_DIRECTORY / "training_fingerprints.json")
        return record["fingerprints"] if self.identity in record["ruler_identities"] else None

    @override
    @torch.inference_mode()
    def recognize_batch(self, audio: AudioBatch, compute: Compute) -> list[Heard]:
        encoder = self._encoder_copies.get(compute)
        head = self._head_copies.get(Compute(compute.device, torch.float32))

        def recognize(waveforms: np.ndarray) -> list[Heard]:
            features = encoder(torch.from_numpy(waveforms).to(compute.device))
            logits = head(features.float())
            return [decode_phones(clip_logits, self.header["phones"]) for clip_logits in logits]

        return recognize_by_length(audio, recognize)
