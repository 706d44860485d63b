"""Lightning's checkpoints in safetensors, with a JSON header in place of a pickle."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, override

from lightning.pytorch.plugins.io import CheckpointIO

from tailtune.storage.tensors import read_tensors, write_tensors
from tailtune.training.serialization import decode_state, encode_state

FORMAT = 2

type Checkpoint = dict[str, Any]


class SafetensorsCheckpointIO(CheckpointIO):
    """Reads and writes checkpoints without pickles.

    `upgrade_format_1` converts the arrays and header of a format 1 file. It is injected because it needs the module.
    """

    def __init__(self, upgrade_format_1: Callable[[dict[str, Any], dict[str, Any]], Checkpoint]) -> None:
        self.upgrade_format_1 = upgrade_format_1

    @override
    def save_checkpoint(self, checkpoint: Checkpoint, path: Any, storage_options: Any = None) -> None:
        # The update determines the batches, so the loops' progress within an epoch is not restored.
        tree, arrays = encode_state({name: value for name, value in checkpoint.items() if name != "loops"})
        write_tensors(Path(path), arrays, {"format": FORMAT, "update": checkpoint.get("global_step"), "tree": tree})

    @override
    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> Checkpoint:
        arrays, header = read_tensors(Path(path), "checkpoint", FORMAT)
        return self.upgrade_format_1(arrays, header) if header["format"] == 1 else decode_state(header["tree"], arrays)

    @override
    def remove_checkpoint(self, path: Any) -> None:
        Path(path).unlink(missing_ok=True)
