"""The Lightning modules. They are independent of probes, files and loggers."""

from tailtune.training.modules.adversarial import AdversarialFinetuningModule
from tailtune.training.modules.finetuning import FinetuningModule, ModuleParts
from tailtune.training.modules.row_repair import RowRepairModule

__all__ = ["AdversarialFinetuningModule", "FinetuningModule", "ModuleParts", "RowRepairModule"]
