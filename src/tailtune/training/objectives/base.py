"""The interface of an objective."""

from typing import Any, ClassVar

from pydantic import NonNegativeFloat
from torch import Tensor, nn

from tailtune.training.context import TrainingContext
from tailtune.training.targets import TargetProvider


class Objective(nn.Module):
    """One term of the training loss. A subclass implements `forward`, and the module multiplies it by `weight`."""

    needs_targets: ClassVar[bool] = True  # False if it reads only the batch's text
    needs_waveforms: ClassVar[bool] = False  # VITS then encodes the recordings at every step
    needs_discriminator: ClassVar[bool] = False
    # The top-level modules that the gradient reaches, or None if that is not declared.
    reaches: ClassVar[tuple[str, ...] | None] = None

    def __init__(self, weight: NonNegativeFloat = 1.0) -> None:
        super().__init__()
        self.weight = weight

    def applies_to(self, context: TrainingContext) -> bool:
        """Return whether this loss can train a weight of the run. If not, it is never computed."""
        return True

    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        """Run the slow setup that precedes training. It runs again when a run resumes."""

    def forward(self, step: Any) -> Tensor:
        """Return the unweighted scalar loss of a `TrainingStep`, which for VITS is a `VitsStep`."""
        raise NotImplementedError

    def summarize(self) -> dict[str, Any]:
        """Return entries for the run's `summary.json`."""
        return {}
