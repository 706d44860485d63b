"""Fitting auxiliary networks, and caching the result."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import OneCycleLR

from tailtune.compute import Compute
from tailtune.optimization import minimize_loss
from tailtune.settings import Auxiliary
from tailtune.storage.cache import Arrays, Cache, pack_json, unpack_json

_BATCH_SIZE = 16
_CROP_FRAMES = 64


def load_or_fit_weights(
    network: nn.Module, fit: Callable[[], dict[str, Any] | None], cache_key: str, cache: Cache
) -> dict[str, Any]:
    """Load the weights of `network` from the cache, and return the metrics that `fit` returned.

    On a cache miss, `fit` is called first, and trains `network` in place.
    """

    def fit_arrays() -> Arrays:
        metrics = pack_json(fit() or {})
        return {**{name: weight.cpu().numpy() for name, weight in network.state_dict().items()}, **metrics}

    entry = cache.fetch(cache_key, fit_arrays)
    network.load_state_dict({name: torch.from_numpy(entry[name]) for name in network.state_dict()})
    return unpack_json(entry)


def fit_on_frames(
    name: str,
    network: nn.Module,
    compute_loss: Callable[[Tensor, Tensor], Tensor],
    data: tuple[Tensor, Tensor],
    step_count: int,
    learning_rate: float,
    settings: Auxiliary,
    compute: Compute,
) -> None:
    """Train `network` with AdamW and a one-cycle schedule on random crops of `data`.

    `data` is the inputs and the targets, each [channels, frames]. `compute_loss` receives the same crops of both, as
    [crops, channels, frames].
    """
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=settings.weight_decay, fused=True)
    warmup_fraction = 0.2 if step_count == 10 else 0.1  # OneCycleLR divides by zero in a warm-up of one step
    scheduler = OneCycleLR(optimizer, learning_rate, total_steps=step_count, pct_start=warmup_fraction)
    starts = np.random.default_rng(0).integers(data[0].shape[1] - _CROP_FRAMES, size=(step_count, _BATCH_SIZE, 1))
    crops = torch.from_numpy(starts + np.arange(_CROP_FRAMES)).to(compute.device)

    def compute_step_loss(step: int) -> Tensor:
        with compute.autocast():
            return compute_loss(*(frames[:, crops[step]].transpose(0, 1) for frames in data))

    minimize_loss(name, compute_step_loss, scheduler, step_count, settings.gradient_clip_val)
