"""Reading checkpoints of format 1, which contain the weights and AdamW's state by name, and no scheduler."""

import warnings
from collections.abc import Mapping
from typing import Any

import lightning
import numpy as np
import torch

from tailtune.training.checkpoint_io import Checkpoint
from tailtune.training.modules import FinetuningModule

_ADAM_STATE_KEYS = ("step", "exp_avg", "exp_avg_sq")


def upgrade_format_1(
    module: FinetuningModule, arrays: Mapping[str, np.ndarray], header: Mapping[str, Any]
) -> Checkpoint:
    """Return the Lightning checkpoint that `module` would have written at the same update."""
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    trainable = {name: weight for name, weight in module.named_parameters() if weight.requires_grad}
    legacy_names = {weight: name.removeprefix("network.") for name, weight in trainable.items()}
    legacy_names[module.rows] = "rows"
    state_dict = {name: tensors[f"weight/{legacy_names[weight]}"] for name, weight in trainable.items()}
    configs = module.configure_optimizers()
    configs = configs if isinstance(configs, list) else [configs]
    for config in configs:
        optimizer = config["optimizer"]
        for weight in (weight for group in optimizer.param_groups for weight in group["params"]):
            if f"step/{legacy_names[weight]}" in tensors:
                optimizer.state[weight] = {part: tensors[f"{part}/{legacy_names[weight]}"] for part in _ADAM_STATE_KEYS}
        with warnings.catch_warnings(action="ignore"):  # torch warns that the optimizer has not stepped
            for _ in range(header["update"]):
                config["lr_scheduler"]["scheduler"].step()
    return {
        "pytorch-lightning_version": lightning.__version__,
        "global_step": header["update"],
        "state_dict": {**state_dict, "row_update_counts": tensors["held"]},
        "optimizer_states": [config["optimizer"].state_dict() for config in configs],
        "lr_schedulers": [config["lr_scheduler"]["scheduler"].state_dict() for config in configs],
        "run": {
            "seconds": header["seconds"],
            "front_end": header["front_end"],
            "is_finished": header["update"] == module.recipe.updates,
        },
    }
