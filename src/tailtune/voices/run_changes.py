"""A run's final weights, stored as the difference from its pretrained voice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tailtune.errors import UserError
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.storage.run_directory import RunDirectory
from tailtune.storage.tensors import read_tensors, write_tensors
from tailtune.voices.trainable import InheritedChanges, TrainableVoice
from tailtune.voices.vits.piper_front_end import migrate_record

_FORMAT_VERSION = 1
_ROWS_KEY = "rows"  # the array of embedding rows, in the order of the header's `symbols`


@dataclass(frozen=True)
class RunChanges:
    """The contents of a run's `kept.safetensors`.

    `header["identity"]` is the identity of the voice before these changes, and `identity` that after them.
    """

    run_directory: Path
    arrays: dict[str, np.ndarray]
    header: dict[str, Any]
    identity: str


def save_changes(path: Path, voice: TrainableVoice, symbols: Sequence[str], weights: Mapping[str, Tensor]) -> None:
    """Store how a voice differs from its pretrained voice: the rows of `symbols`, and other `weights` by name.

    The changes that it inherited from earlier runs are included, so the file does not depend on those runs.
    """
    inherited = voice.inherited or InheritedChanges(voice.origin, voice.identity)
    vocabulary = voice.front_end.vocabulary
    changed_symbols = sorted({*symbols, *inherited.symbols}, key=lambda symbol: (vocabulary[symbol], symbol))
    state_dict = voice.network.state_dict()
    tensors = {name: state_dict[name] for name in inherited.weight_names & state_dict.keys()}
    tensors |= {**weights, _ROWS_KEY: voice.get_rows(changed_symbols)}
    arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    header = {
        "format": _FORMAT_VERSION,
        "origin": inherited.origin,
        "identity": inherited.identity,
        "symbols": changed_symbols,
        "front_end": voice.front_end.record(),
    }
    write_tensors(path, arrays, header)


def read_changes(run_directory: Path, before_gate: bool = False) -> RunChanges:
    """Read a run's final weights, or with `before_gate` the trained weights of `experiment=finetune`.

    Raise `UserError` unless it is a finished training run.
    """
    run = RunDirectory(run_directory)
    run.read_finished_summary()
    path = run.trained_weights_path if before_gate else run.final_weights_path
    if not path.exists():
        raise UserError(
            f"The run in {run_directory} has no trained weights ({path.name}). Pass the directory of a training run."
        )
    arrays, header = read_tensors(path, "checkpoint", _FORMAT_VERSION)
    identity = compute_hash(header["identity"], hash_file(path))[:16]
    return RunChanges(run_directory, arrays, header, identity)


def apply_changes(voice: TrainableVoice, chain: Sequence[RunChanges]) -> None:
    """Modify the pretrained `voice` with each run's changes, oldest first, and record them in `voice.inherited`."""
    symbols: set[str] = set()
    weight_names: set[str] = set()
    for changes in chain:
        weights = {name: torch.from_numpy(array) for name, array in changes.arrays.items()}
        rows = dict(zip(changes.header["symbols"], weights.pop(_ROWS_KEY), strict=True))
        voice.set_rows(rows)  # grows the table to its stored shape
        voice.network.load_state_dict(weights, strict=False)
        voice.set_rows(rows)  # a stored table has the initial values of the rows, which trained separately
        if voice.front_end.record() != migrate_record(changes.header["front_end"], voice.front_end):
            raise UserError(
                f"The run in {changes.run_directory} was trained with another text front end or G2P than is "
                "installed now."
            )
        symbols.update(changes.header["symbols"])
        weight_names.update(weights)
    voice.inherited = InheritedChanges(voice.origin, voice.identity, frozenset(symbols), frozenset(weight_names))
    voice.identity = chain[-1].identity
