"""The Lightning module of `recipe=repair`."""

from dataclasses import replace

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from tailtune.training.data import Batch
from tailtune.training.modules.finetuning import FinetuningModule, ModuleParts
from tailtune.training.objectives.ctc_guidance import CtcGuidance


class RowRepairModule(FinetuningModule):
    """Trains each row with the objective `kl`, and then with `critic`. Other objectives are added unchanged.

    The KL loss brings a row near its phone from any initial value, which the critic's noisy gradient cannot. The critic
    then removes the remaining bias toward the recorded speakers. Both gradients are normalized for each row, to the
    objective's weight. A row also decays toward its initial value, by `pull` × learning rate × `critic.trust`.
    """

    supports_distributed = False

    def __init__(self, parts: ModuleParts, pull: NonNegativeFloat = 2.5) -> None:
        super().__init__(parts)
        self.pull = pull

    @property
    def critic(self) -> CtcGuidance | None:
        """The objective `critic`, or None if the recipe has none."""
        return self.objectives["critic"] if "critic" in self.objectives else None

    def training_step(self, batch: Batch) -> Tensor:
        """Return a surrogate loss that gives each row the normalized gradient of either `kl` or `critic`."""
        is_guided = torch.tensor(self.critic.get_guided_rows(self.global_step) if self.critic else [False])
        row_masks = {"kl": ~is_guided, "critic": is_guided}
        active_names = [name for name in self.objectives if name not in row_masks or row_masks[name].any()]
        with self.start_step(batch) as step:
            losses = self.compute_losses(step, active_names)
        is_updated = torch.tensor(batch.has_row) | is_guided
        self.log_losses(replace(batch, has_row=is_updated.tolist()), None, losses)
        terms = [
            self._normalize_row_gradients(name, loss, row_masks[name]) if name in row_masks else loss
            for name, loss in losses.items()
        ]
        return self.sum_losses(terms)

    def _normalize_row_gradients(self, name: str, loss: Tensor, row_mask: Tensor) -> Tensor:
        """Return a surrogate loss whose gradient is that of `loss`, normalized for the rows of `row_mask`, else 0."""
        (gradient,) = torch.autograd.grad(loss, self.rows, retain_graph=True)
        direction = self.objectives[name].weight * F.normalize(gradient) * row_mask.to(gradient)[:, None]
        return (self.rows * direction).sum()

    @torch.no_grad()
    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        """Decay each row toward its initial value."""
        super().on_before_optimizer_step(optimizer)
        if self.critic:
            trust = torch.tensor(list(self.critic.trust.values()))
            decay = (self.pull * optimizer.param_groups[0]["lr"] * trust).clamp(max=1)
            self.rows.lerp_(self.initial_rows, decay.to(self.rows)[:, None])
