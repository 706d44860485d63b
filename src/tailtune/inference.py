"""Frozen copies of networks that are optimized for inference."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from tailtune.compute import Compute


def convert_to_time_major(tensor: Tensor) -> Tensor:
    """Convert [batch, channels, time] to [batch, channels, 1, time] in the channels-last memory layout."""
    return tensor.transpose(1, 2).contiguous().unsqueeze(1).permute(0, 3, 1, 2)


class TimeMajorConv(nn.Module):
    """A frozen 1-d convolution in the memory layout that oneDNN and cuDNN compute in.

    A chain of these needs no reordering between layers, which otherwise takes half of a narrow layer's time.
    """

    weight: Tensor
    bias: Tensor | None

    def __init__(self, conv: nn.Conv1d | nn.ConvTranspose1d) -> None:
        super().__init__()
        self.register_buffer("weight", convert_to_time_major(conv.weight.detach()))
        self.register_buffer("bias", None if conv.bias is None else conv.bias.detach())
        self.stride = conv.stride  # Whisper's encoder reads it
        self.convolve = F.conv_transpose2d if conv.transposed else F.conv2d
        self.options: dict[str, Any] = {
            "stride": (1, conv.stride[0]),
            "padding": (0, conv.padding[0]),
            "dilation": (1, conv.dilation[0]),
            "groups": conv.groups,
        }

    def forward(self, inputs: Tensor) -> Tensor:
        """Convolve [batch, input channels, time] to [batch, output channels, output time]."""
        return self.convolve(convert_to_time_major(inputs), self.weight, self.bias, **self.options).squeeze(2)


class Float32Linear(nn.Module):
    """A frozen output layer that stays in fp32. In bf16, logits near 20 are 0.125 apart, so argmax would have ties."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = layer.weight.detach().clone()  # not a parameter, so that `Module.to` does not cast it
        self.bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.detach().clone()

    def forward(self, inputs: Tensor) -> Tensor:
        """Project [..., input features] of any floating-point type to fp32 [..., output features]."""
        self.weight = self.weight.to(inputs.device)
        self.bias = self.bias.to(inputs.device)
        return F.linear(inputs.float(), self.weight, self.bias)


def fold_weight_norm(module: nn.Module) -> None:
    """Replace each parametrized weight in `module` by its current value, in place."""
    for child in list(module.modules()):
        if parametrize.is_parametrized(child, "weight"):
            parametrize.remove_parametrizations(child, "weight")
        # Weight norm registers a closure here, which cannot be pickled.
        child._load_state_dict_pre_hooks.clear()


def copy_for_inference[Module: nn.Module](module: Module, compute: Compute) -> Module:
    """Return a frozen copy of `module` on `compute`, with each 1-d convolution replaced by a `TimeMajorConv`."""
    module = copy.deepcopy(module).requires_grad_(False).eval()
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Conv1d | nn.ConvTranspose1d):
                setattr(parent, name, TimeMajorConv(child))
    return module.to(compute.device, compute.dtype)


class InferenceModelCache[Module: nn.Module]:
    """The results of `copy_for_inference` for one frozen module. Each is created at first use, and none is pickled."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self._copies: dict[Compute, Module] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_copies": {}}

    def get(self, compute: Compute) -> Module:
        """Return the copy for the device and floating-point type of `compute`."""
        if compute not in self._copies:
            self._copies[compute] = copy_for_inference(self.module, compute)
        return self._copies[compute]
