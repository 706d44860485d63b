"""A recipe's optimizer and learning-base_lr scheduler."""

import inspect
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from tailtune.components import Component, bind_component, call_component
from tailtune.errors import UserError
from tailtune.settings import Recipe

_DEFAULT_MONITOR = "selection/gain"
# Each parameter group takes these from the recipe, and would ignore the optimizer's.
_GROUP_SETTINGS = {"lr": "recipe.lr or recipe.row_lr", "weight_decay": "recipe.weight_decay or recipe.row_weight_decay"}


class WarmupDecay(LRScheduler):
    """Raises the learning rates linearly over `warmup` updates, and then follows `schedule` until `updates`."""

    def __init__(self, optimizer: Optimizer, updates: int, warmup: int, schedule: str) -> None:
        self.updates = updates
        self.warmup = warmup
        self.schedule = schedule
        super().__init__(optimizer)

    def get_lr(self) -> list[Any]:
        """Return each parameter group's learning base_lr for the next update."""
        update = self.last_epoch
        progress = (update - self.warmup) / (self.updates - self.warmup)
        decay = {"constant": 1.0, "linear": 1 - progress, "cosine": (1 + math.cos(math.pi * progress)) / 2}
        multiplier = (update + 1) / self.warmup if update < self.warmup else decay[self.schedule]
        return [base_lr * multiplier for base_lr in self.base_lrs]


def bind_optimizer(component: Component, adam_defaults: Mapping[str, Any]) -> partial[Optimizer]:
    """Bind the optimizer's arguments. For Adam and AdamW, unset ones take the voice's `adam_defaults`."""
    if isinstance(component, Mapping):
        component = {name: value for name, value in component.items() if value is not None}
    bound = bind_component(component, "optimizer")
    for name in _GROUP_SETTINGS.keys() & bound.keywords.keys():
        raise UserError(f"optimizer.{name} is set for each parameter group. Use {_GROUP_SETTINGS[name]}.")
    if bound.func not in (torch.optim.Adam, torch.optim.AdamW):
        return bound
    kernel_options = {} if bound.keywords.keys() & {"foreach", "differentiable"} else {"fused": True}
    return partial(bound, **{**adam_defaults, **kernel_options, **bound.keywords})


def build_optimizer(
    bound: partial[Optimizer], recipe: Recipe, rows: Sequence[nn.Parameter], weights: Sequence[nn.Parameter]
) -> Optimizer:
    """Create an optimizer with one parameter group for the rows, and one for all other weights."""
    row_lr = recipe.row_lr or recipe.lr
    groups = [
        {"name": "rows", "params": list(rows), "lr": row_lr, "weight_decay": recipe.row_weight_decay},
        {"name": "weights", "params": list(weights), "lr": recipe.lr or row_lr, "weight_decay": recipe.weight_decay},
    ]
    return _call_validated(bound, "optimizer", [group for group in groups if group["params"]])


def build_scheduler(recipe: Recipe, optimizer: Optimizer) -> dict[str, Any]:
    """Return Lightning's scheduler config. It steps after each update, or for a plateau scheduler after each probe."""
    component = recipe.scheduler
    if isinstance(component, Mapping):
        component = {name: value for name, value in component.items() if name != "monitor"}
    bound = bind_component(component, "scheduler")
    if inspect.isclass(bound.func) and issubclass(bound.func, WarmupDecay):
        bound = partial(bound, updates=recipe.updates, warmup=recipe.warmup, schedule=recipe.schedule)
    elif recipe.warmup or recipe.schedule != Recipe.get_defaults(recipe.name)["schedule"]:
        raise UserError(
            f"recipe.warmup={recipe.warmup} and recipe.schedule={recipe.schedule} apply to scheduler=default only."
        )
    scheduler = _call_validated(bound, "scheduler", optimizer)
    if isinstance(scheduler, ReduceLROnPlateau):
        return {"scheduler": scheduler, "interval": "epoch", "monitor": get_scheduler_monitor(recipe)}
    return {"scheduler": scheduler, "interval": "step"}


def get_scheduler_monitor(recipe: Recipe) -> str:
    """Return the metric that a plateau scheduler monitors."""
    if isinstance(recipe.scheduler, Mapping):
        return recipe.scheduler.get("monitor", _DEFAULT_MONITOR)
    return _DEFAULT_MONITOR


def _call_validated(bound: partial[Any], config_key: str, argument: Any) -> Any:
    try:
        return call_component(bound, config_key, argument)
    except ValueError as error:  # raised by torch for an invalid hyperparameter
        raise UserError(f"{config_key}: {error}") from None
