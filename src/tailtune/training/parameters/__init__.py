"""Parameter sets: which weights train beside the embedding rows."""

from tailtune.training.parameters.base import ModuleSubset, ParameterSet
from tailtune.training.parameters.lora import LoRA

__all__ = ["LoRA", "ModuleSubset", "ParameterSet"]
