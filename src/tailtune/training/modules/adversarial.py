"""The Lightning module for objectives that need a discriminator."""

from typing import Any, override

import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from tailtune.training.data import Batch
from tailtune.training.modules.finetuning import FinetuningModule, ModuleParts
from tailtune.training.optim import build_optimizer, build_scheduler, get_scheduler_monitor
from tailtune.training.step import VitsStep


class AdversarialFinetuningModule(FinetuningModule):
    """An update is a step of the discriminator, and then one of the voice on Σ weight × objective.

    Two optimizers need manual optimization, so this module accumulates gradients, clips them and steps the schedulers.
    """

    def __init__(self, parts: ModuleParts) -> None:
        super().__init__(parts)
        self.automatic_optimization = False

    def training_step(self, batch: Batch) -> None:
        """Train the discriminator on `batch`, and then the voice against the updated discriminator."""
        voice_optimizer: Any = self.optimizers()[0]  # type: ignore[index]
        discriminator_optimizer = self.trainer.optimizers[1]  # unwrapped, so that `global_step` counts updates
        adversarial_names = [name for name, objective in self.objectives.items() if objective.needs_discriminator]
        with self.start_step(batch) as step:
            assert isinstance(step, VitsStep)
            losses = self.compute_losses(step, [name for name in self.objectives if name not in adversarial_names])
            discriminator_loss = step.compute_discriminator_loss()
            self._accumulate_and_step(discriminator_optimizer, discriminator_loss, batch)
            losses |= self.compute_losses(step, adversarial_names)
        loss = self.sum_losses(losses.values())
        self.log_losses(batch, loss, {**losses, "discriminator": discriminator_loss})
        if self._accumulate_and_step(voice_optimizer, loss, batch):
            self._step_schedulers(on_plateau=False)

    def _accumulate_and_step(self, optimizer: Optimizer, loss: Tensor, batch: Batch) -> bool:
        """Backpropagate, and step if `batch` is the last of its update. Return whether it was."""
        settings = self.context.trainer_settings
        self.manual_backward(loss / settings.batches_per_update)
        if (batch.index + 1) % settings.batches_per_update:
            return False
        self.require_finite_gradients(optimizer)
        if clip_value := settings.lightning_flags.get("gradient_clip_val"):
            self.clip_gradients(optimizer, clip_value, settings.lightning_flags.get("gradient_clip_algorithm"))
        optimizer.step()
        optimizer.zero_grad()
        return True

    @override
    def on_train_epoch_end(self) -> None:
        self._step_schedulers(on_plateau=True)

    def _step_schedulers(self, on_plateau: bool) -> None:
        for config in self.trainer.lr_scheduler_configs:
            if isinstance(config.scheduler, ReduceLROnPlateau) == on_plateau:
                metric = self.trainer.callback_metrics[get_scheduler_monitor(self.recipe)] if on_plateau else None
                self.lr_scheduler_step(config.scheduler, metric)

    def on_train_start(self) -> None:
        """Give restored optimizer state the channels-last layout of its weights, which fused kernels require."""
        for weight, state in self.trainer.optimizers[1].state.items():
            for name, value in state.items():
                if isinstance(value, Tensor) and value.shape == weight.shape:
                    state[name] = torch.empty_like(weight).copy_(value)

    def configure_optimizers(self) -> Any:
        """Return the optimizer and scheduler of the voice, and then those of the discriminator."""
        assert self.discriminator is not None
        optimizer = build_optimizer(self.create_optimizer, self.recipe, [], list(self.discriminator.parameters()))
        scheduler = build_scheduler(self.recipe, optimizer)
        return [super().configure_optimizers(), {"optimizer": optimizer, "lr_scheduler": scheduler}]
