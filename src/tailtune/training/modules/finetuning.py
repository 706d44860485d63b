"""The Lightning module that minimizes a weighted sum of objectives."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from math import nan
from typing import Any, ClassVar, override

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.optim import Optimizer

from tailtune.compute import Compute, fork_seeded_rng
from tailtune.errors import UserError
from tailtune.storage.hashing import derive_seed
from tailtune.training.auxiliary.discriminator import Discriminator
from tailtune.training.auxiliary.posterior import Posterior
from tailtune.training.context import TrainingContext
from tailtune.training.data import Batch
from tailtune.training.objectives.base import Objective
from tailtune.training.optim import build_optimizer, build_scheduler
from tailtune.training.step import EmptyBatchError, TrainingStep, VitsStep
from tailtune.voices.vits.encoder import PackedEncoder
from tailtune.voices.vits.voice import VitsVoice


@dataclass(frozen=True)
class ModuleParts:
    """The first argument of every module's constructor."""

    context: TrainingContext
    objectives: Mapping[str, Objective]  # those that apply to the run
    create_optimizer: partial[Optimizer]
    posterior: Posterior | None = None  # only if the targets are waveforms
    discriminator: Discriminator | None = None


class FinetuningModule(LightningModule):
    """Minimizes Σ weight × objective over the embedding rows and the recipe's parameter set.

    `rows` is the trained embedding vectors, [symbols, width], and `initial_rows` their values before training.
    """

    supports_distributed: ClassVar[bool] = True  # False if the update is not linear in the processes' losses
    initial_rows: Tensor
    row_update_counts: Tensor  # for each row, the updates whose batch had its symbol

    def __init__(self, parts: ModuleParts) -> None:
        super().__init__()
        self.context = parts.context
        self.recipe = parts.context.recipe
        self.voice = parts.context.voice
        self.create_optimizer = parts.create_optimizer
        self.network = parts.context.voice.network
        self.posterior = parts.posterior
        self.discriminator = parts.discriminator
        self.objectives: Any = nn.ModuleDict(parts.objectives)
        self.register_buffer("initial_rows", self.rows.detach().clone(), persistent=False)
        self.register_buffer("row_update_counts", torch.zeros(len(self.rows), dtype=torch.long))
        self.strict_loading = False  # a checkpoint contains no frozen weights
        self.latest_losses: dict[str, float] = {}
        self._accumulated: list[tuple[dict[str, float], list[bool]]] = []  # each batch's losses and `has_row`
        self._frozen_encoder: PackedEncoder | None = None

    @property
    def rows(self) -> nn.Parameter:
        """The trained embedding vectors, [symbols, width]."""
        return self.context.rows

    def training_step(self, batch: Batch) -> Tensor | None:
        """Log the weighted losses of `batch`, and return their sum."""
        with self.start_step(batch) as step:
            losses = self.compute_losses(step, self.objectives)
        loss = self.sum_losses(losses.values())
        self.log_losses(batch, loss, losses)
        return loss

    def validation_step(self, *_: Any) -> None:
        """Do nothing: callbacks score the probe words in the validation loop."""

    @contextmanager
    def start_step(self, batch: Batch) -> Iterator[TrainingStep]:
        """Yield the batch's forward pass, with torch's generator seeded by the run's seed and the batch's index."""
        seed = derive_seed("dropout", self.context.seed, batch.index)
        compute = Compute(self.device, self.context.compute.dtype)
        step_arguments = (batch, self.rows, compute, self.global_step, seed, self.recipe.dropout)
        with fork_seeded_rng(seed, self.device):
            if isinstance(self.voice, VitsVoice):
                yield VitsStep(self.voice, *step_arguments, self._get_encoder, self.posterior, self.discriminator)
            else:
                yield TrainingStep(self.voice, *step_arguments)

    def compute_losses(self, step: TrainingStep, names: Iterable[str]) -> dict[str, Tensor]:
        """Return the weighted losses of the objectives `names`, without those that have no data in this batch."""
        losses = {}
        for name in names:
            with suppress(EmptyBatchError):
                losses[name] = self.objectives[name].weight * self.objectives[name](step)
        return losses

    def sum_losses(self, losses: Iterable[Tensor]) -> Tensor:
        """Sum `losses`. An empty sum is a zero with a graph, since every process must run the backward pass."""
        if terms := list(losses):
            return torch.stack(terms).sum()
        return torch.stack([0 * weight.sum() for weight in (self.rows, *self.context.weights.values())]).sum()

    def log_losses(self, batch: Batch, total: Tensor | None, terms: Mapping[str, Tensor]) -> None:
        """Log `loss`, and `loss_<name>` unless one term is the total, as means over the update's batches."""
        values = {} if total is None else {"loss": total}
        if total is None or len(self.objectives) > 1:
            # Lightning repeats a key's last value, so an objective without data logs NaN, which loggers drop.
            names = [*self.objectives, *(name for name in terms if name not in self.objectives)]
            missing_loss = torch.full((), nan, device=self.device)
            values |= {f"loss_{name}": terms.get(name, missing_loss) for name in names}
        stacked = torch.stack([value.detach().float() for value in values.values()])
        if self.trainer.world_size > 1:  # only some processes may lack data
            stacked = self.trainer.strategy.reduce(stacked.nan_to_num(0.0, torch.inf, -torch.inf))
        losses = dict(zip(values, stacked.tolist(), strict=True))
        if batch.index % self.context.trainer_settings.batches_per_update == 0:
            self._accumulated.clear()
        self._accumulated.append((losses, batch.has_row))
        accumulated_losses = [list(batch_losses.values()) for batch_losses, _ in self._accumulated]
        means = torch.tensor(accumulated_losses, dtype=torch.float64).nanmean(0)
        self.log_dict(dict(zip(losses, means, strict=True)), batch_size=1)
        computed = {"loss", *(f"loss_{name}" for name in terms)}
        self.latest_losses = {name: value for name, value in losses.items() if name in computed}

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        """Validate the gradients, count the update for each row whose symbol occurred, and log `row_lr`."""
        self.require_finite_gradients(optimizer)
        has_row = torch.tensor([has_row for _, has_row in self._accumulated]).any(0)
        # Not in place, since spawned processes share the buffer's memory.
        self.row_update_counts = self.row_update_counts + has_row.to(self.device)
        self.log("row_lr", torch.tensor(optimizer.param_groups[0]["lr"], dtype=torch.float64), batch_size=1)

    def require_finite_gradients(self, optimizer: Optimizer) -> None:
        """Raise `UserError` if the latest loss or the gradient of a parameter of `optimizer` is NaN or infinite."""
        weights = [weight for group in optimizer.param_groups for weight in group["params"]]
        norm = torch.nn.utils.get_total_norm([weight.grad for weight in weights if weight.grad is not None])
        loss = sum(self.latest_losses.values())
        if not torch.isfinite(norm + loss):
            learning_rates = {"recipe.lr": self.recipe.lr, "recipe.row_lr": self.recipe.row_lr}
            settings = [f"{config_key} ({value:g})" for config_key, value in learning_rates.items() if value]
            raise UserError(
                f"The loss or its gradient is not finite at update {self.global_step + 1}: loss={loss:g}, "
                f"gradient_norm={norm:g}. The last checkpoint is kept. Lower {' or '.join(settings)}."
            )

    def configure_optimizers(self) -> Any:
        """Return the recipe's optimizer and scheduler for every trainable parameter outside the discriminator."""
        excluded = {self.rows, *(self.discriminator.parameters() if self.discriminator else ())}
        weights = [weight for weight in self.parameters() if weight.requires_grad and weight not in excluded]
        optimizer = build_optimizer(self.create_optimizer, self.recipe, [self.rows], weights)
        return {"optimizer": optimizer, "lr_scheduler": build_scheduler(self.recipe, optimizer)}

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:  # type: ignore[override]
        """Return the trainable parameters and persistent buffers. The frozen weights come from the voice's file."""
        buffers = dict(self.named_buffers())
        trainable = {name for name, weight in self.named_parameters() if weight.requires_grad}
        state = super().state_dict(*args, **kwargs)
        return {name: tensor for name, tensor in state.items() if name in trainable or name in buffers}

    @override
    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        return batch  # the step moves its few tensors; Lightning would visit every token id

    def _get_encoder(self) -> PackedEncoder:
        """Pack the text encoder's weights: for each step if they train, and otherwise once."""
        encoder = self._frozen_encoder or PackedEncoder(self.network.text_encoder, self.context.compute.dtype)
        if not self.context.trains_any("text_encoder"):
            self._frozen_encoder = encoder
        return encoder
