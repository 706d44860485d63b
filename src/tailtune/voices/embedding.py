"""An embedding table in which only selected rows are trainable."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class PartiallyTrainableEmbedding(nn.Module):
    """A frozen `table` whose rows at `ids` are replaced by the separate parameter `rows`.

    Gradient masking is not equivalent: weight decay also changes masked rows, and Adam normalizes gradients, so scaling
    a row's gradient does not scale its learning rate.
    """

    ids: Tensor

    def __init__(self, table: Tensor, ids: Sequence[int] = ()) -> None:
        super().__init__()
        self.table = nn.Parameter(table.detach().clone(), requires_grad=False)
        self.register_buffer("ids", torch.tensor(list(ids), dtype=torch.long, device=table.device), persistent=False)
        self.rows = nn.Parameter(self.table.detach()[self.ids], requires_grad=bool(ids))

    @property
    def weight(self) -> Tensor:
        """Return the table with the trainable rows merged in, [symbols, channels]."""
        return self.table.index_copy(0, self.ids, self.rows)

    def forward(self, ids: Tensor) -> Tensor:
        """Look up the embedding of each token id, [..., channels]."""
        return F.embedding(ids, self.weight)
