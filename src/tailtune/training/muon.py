"""Muon (Jordan et al., 2024) for convolutional networks. `torch.optim.Muon` accepts only matrices."""

from collections.abc import Callable
from typing import Annotated, Any, override

import torch
from pydantic import Field
from torch import Tensor
from torch.optim import Optimizer

_UPDATE_RMS = 0.2  # that of a typical Adam update, so that both take the same learning rate
_MIN_SINGULAR_VALUE = 2e-3  # relative to the Frobenius norm; smaller ones are not amplified fully
_ADAM_BETAS = (0.8, 0.99)
_ADAM_EPSILON = 1e-9


class Muon(Optimizer):
    """Updates each convolution kernel by its orthogonalized Nesterov momentum, and all other parameters by AdamW.

    Every direction of a kernel then moves equally fast, whereas Adam's updates are dominated by a few.
    """

    def __init__(self, params: Any, momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9) -> None:
        super().__init__(params, {"lr": 1e-3, "weight_decay": 0.0, "momentum": momentum})

    @override
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for weight in group["params"]:
                    if weight.grad is not None:
                        direction = self._compute_direction(weight.grad, self.state[weight], group["momentum"])
                        weight.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction, alpha=group["lr"])
        return loss

    def _compute_direction(self, gradient: Tensor, state: dict[str, Any], momentum: float) -> Tensor:
        if "exp_avg" not in state:
            state["exp_avg"] = torch.zeros_like(gradient)
        mean = state["exp_avg"]
        if gradient.ndim == 3 and min(gradient.shape[:2]) > 1:
            return orthogonalize_kernel(gradient.lerp(mean.lerp_(gradient, 1 - momentum), momentum))
        mean_beta, square_beta = _ADAM_BETAS
        state["update_count"] = update_count = state.get("update_count", 0) + 1
        mean.lerp_(gradient, 1 - mean_beta)
        if "exp_avg_sq" not in state:
            state["exp_avg_sq"] = torch.zeros_like(gradient)
        square_mean = state["exp_avg_sq"].lerp_(gradient.square(), 1 - square_beta)
        denominator = (square_mean / (1 - square_beta**update_count)).sqrt() + _ADAM_EPSILON
        return mean / (1 - mean_beta**update_count) / denominator


def orthogonalize_kernel(kernel: Tensor) -> Tensor:
    """Equalize the singular values of `kernel`, [outputs, inputs, width], as a matrix over its smaller channel axis."""
    axis = int(kernel.shape[1] < kernel.shape[0])
    moved = kernel.movedim(axis, 0)
    matrix = torch.nn.functional.normalize(moved.flatten(1), dim=(0, 1))
    eigenvalues, eigenvectors = torch.linalg.eigh(matrix @ matrix.T)
    whitening = eigenvectors * (eigenvalues.clamp(min=0) + _MIN_SINGULAR_VALUE**2).rsqrt() @ eigenvectors.T
    return (_UPDATE_RMS * matrix.shape[1] ** 0.5 * whitening @ matrix).view(moved.shape).movedim(0, axis)
