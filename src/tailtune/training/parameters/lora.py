"""Low-rank adaptation (Hu et al., 2021).

peft adapts a layer's `forward`. VITS's packed encoder and the inference copies read `weight` instead, so here the
update is part of that attribute.
"""

from collections.abc import Mapping
from typing import Any, override

import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from tailtune.training.parameters.base import ParameterSet


class _LowRankWeight(nn.Module):
    """A layer whose `weight` is a frozen matrix plus `lora_scale * lora_up @ lora_down`."""

    base_weight: nn.Parameter
    lora_down: nn.Parameter  # [rank, inputs × kernel]
    lora_up: nn.Parameter  # [outputs, rank]
    lora_scale: float

    @property
    def weight(self) -> Tensor:
        with torch.autocast(self.base_weight.device.type, enabled=False):  # bf16 would round a small update away
            return self.base_weight + self.lora_scale * (self.lora_up @ self.lora_down).view(self.base_weight.shape)


# Unlike the classes of `torch.nn.utils.parametrize`, these can be pickled, which `ddp_spawn` requires.
class _LowRankLinear(_LowRankWeight, nn.Linear):  # type: ignore[override]
    pass


class _LowRankConv1d(_LowRankWeight, nn.Conv1d):  # type: ignore[override]
    pass


_ADAPTED_CLASSES = {nn.Linear: _LowRankLinear, nn.Conv1d: _LowRankConv1d}


class LoRA(ParameterSet):
    """Adds an update of rank `rank`, scaled by `alpha / rank`, to each linear layer and 1-d convolution in scope."""

    def __init__(self, rank: PositiveInt = 8, alpha: PositiveFloat = 16.0) -> None:
        self.rank = rank
        self.alpha = alpha

    @override
    def attach(self, modules: Mapping[str, nn.Module]) -> None:
        for module in modules.values():
            for layer in module.modules():
                if type(layer) in _ADAPTED_CLASSES:
                    self._adapt_layer(layer)

    def _adapt_layer(self, layer: Any) -> None:
        weight = layer.weight
        del layer.weight
        layer.__class__ = _ADAPTED_CLASSES[type(layer)]
        input_size = weight[0].numel()
        down = torch.empty(self.rank, input_size).uniform_(-(input_size**-0.5), input_size**-0.5)
        layer.base_weight = weight
        layer.lora_down = nn.Parameter(down.to(weight))
        layer.lora_up = nn.Parameter(weight.new_zeros(len(weight), self.rank))
        layer.lora_scale = self.alpha / self.rank

    def merge(self, network: nn.Module) -> dict[str, Tensor]:
        """Return each adapted layer's `weight`, with the low-rank update added."""
        layers = network.named_modules()
        return {f"{name}.weight": layer.weight for name, layer in layers if isinstance(layer, _LowRankWeight)}
