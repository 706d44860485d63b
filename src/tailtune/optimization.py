"""The gradient descent loop for networks that are fitted outside a Lightning Trainer."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.optim.lr_scheduler import LRScheduler

from tailtune.progress import show_progress


def minimize_loss(
    name: str,
    compute_loss: Callable[[int], Tensor],
    scheduler: LRScheduler,
    step_count: int,
    max_gradient_norm: float | None = None,
) -> None:
    """Take `step_count` steps of the scheduler's optimizer. `compute_loss` receives the step's index."""
    optimizer = scheduler.optimizer
    parameters = optimizer.param_groups[0]["params"]
    with show_progress(f"Fitting {name}", step_count) as advance:
        for step in range(step_count):
            compute_loss(step).backward(inputs=parameters)
            if max_gradient_norm:
                nn.utils.clip_grad_norm_(parameters, max_gradient_norm)
            optimizer.step()
            optimizer.zero_grad()
            scheduler.step()
            advance(1)
