"""Curves of the trained embedding rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, override

from lightning import Callback, Trainer

from tailtune.training.modules import FinetuningModule


@dataclass(eq=False)
class EmbeddingMonitor(Callback):
    """Logs each row's distance from its initial value, and its number of updates. `labels` name the rows."""

    labels: Sequence[str]

    @override
    def on_train_batch_end(self, trainer: Trainer, module: Any, *_: Any) -> None:
        rows = self.measure_rows(module)
        metrics = {f"row_{label}/{name}": float(value) for label, row in rows.items() for name, value in row.items()}
        module.log_dict(metrics, batch_size=1)

    def measure_rows(self, module: FinetuningModule) -> dict[str, dict[str, float]]:
        """Return each row's Euclidean `displacement` and number of `updates`, by label."""
        displacements = (module.rows.detach().cpu() - module.initial_rows.cpu()).norm(dim=1).tolist()
        measurements = zip(self.labels, displacements, module.row_update_counts.tolist(), strict=True)
        return {label: {"displacement": distance, "updates": count} for label, distance, count in measurements}
