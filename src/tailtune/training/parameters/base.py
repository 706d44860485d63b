"""The interface of a parameter set, and the one that trains whole modules."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import override

from torch import Tensor, nn


class ParameterSet(ABC):
    """Chooses or adds the trainable parameters of a frozen network. The embedding rows always train."""

    @abstractmethod
    def attach(self, modules: Mapping[str, nn.Module]) -> None:
        """Set `requires_grad` on parameters of `modules`, or add some. `modules` are those of `recipe.scope`."""

    def merge(self, network: nn.Module) -> dict[str, Tensor]:
        """Return the weights that training changed, under the names that they have in the unmodified network."""
        return {name: weight for name, weight in network.named_parameters() if weight.requires_grad}


class ModuleSubset(ParameterSet):
    """Trains every parameter of the modules in `recipe.scope`."""

    @override
    def attach(self, modules: Mapping[str, nn.Module]) -> None:
        for module in modules.values():
            module.requires_grad_(True)
