"""Training batches. Each depends only on the seed and its index, so all recipes and resumed runs share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from tailtune.corpora.base import Utterance
from tailtune.errors import UserError
from tailtune.progress import show_progress
from tailtune.storage.hashing import derive_seed
from tailtune.training.targets import TargetProvider, TrainingTarget


@dataclass(frozen=True)
class Example:
    """An utterance and the token ids of its text."""

    utterance: Utterance
    ids: list[int]


@dataclass
class Batch:
    """One process's shard of a batch."""

    examples: list[Example]
    targets: list[TrainingTarget]
    frame_count: float  # of the whole batch, skipped utterances included, divided by the number of processes
    has_row: list[bool]  # for each trained row, whether the whole batch has its symbol
    index: int = 0  # counts batches, of which an update has several under gradient accumulation

    @property
    def ids(self) -> list[list[int]]:
        """The token ids of each utterance."""
        return [example.ids for example in self.examples]


@lru_cache(maxsize=4)
def _shuffle_epoch(seed: int, epoch: int, example_count: int) -> np.ndarray:
    return np.random.default_rng(derive_seed("epoch", seed, epoch)).permutation(example_count)


def sample_batch_indices(seed: int, batch_index: int, example_count: int, batch_size: int) -> list[int]:
    """Return the example indices of one batch, from an endless sequence of shuffled passes over the corpus."""
    offsets = range(batch_index * batch_size, (batch_index + 1) * batch_size)
    return [
        int(_shuffle_epoch(seed, offset // example_count, example_count)[offset % example_count]) for offset in offsets
    ]


class BatchSource:
    """Builds any batch of a run from its index.

    With `skip_without_rows`, utterances that have none of `row_ids` are skipped: they give the rows no gradient.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        targets: TargetProvider,
        batch_size: int,
        seed: int,
        row_ids: Sequence[int] = (),
        skip_without_rows: bool = False,
    ) -> None:
        self.examples = examples
        self.targets = targets
        self.batch_size = batch_size
        self.seed = seed
        self.row_ids = list(row_ids)
        self.skip_without_rows = skip_without_rows
        self._frame_counts: dict[int, int] = {}

    def sample_indices(self, batch_index: int) -> list[int]:
        """Return the indices in `examples` of a whole batch, including the utterances that it skips."""
        return sample_batch_indices(self.seed, batch_index, len(self.examples), self.batch_size)

    def prepare_targets(self, batch_count: int) -> None:
        """Compute every target of the first `batch_count` batches, so that a bad utterance fails before training."""
        indices = sorted({index for batch_index in range(batch_count) for index in self.sample_indices(batch_index)})
        with show_progress("Preparing targets", len(indices)) as advance:
            for index in indices:
                self._count_frames(index)
                advance(1)

    def build_batch(self, batch_index: int, rank: int = 0, world_size: int = 1) -> Batch:
        """Return the shard of process `rank`, with its targets."""
        indices = self.sample_indices(batch_index)
        examples = [self.examples[index] for index in indices]
        has_row = [any(row_id in example.ids for example in examples) for row_id in self.row_ids]
        if self.skip_without_rows:
            examples = [example for example in examples if not set(self.row_ids).isdisjoint(example.ids)]
        rank_examples = examples[rank::world_size]
        targets = [self.targets.get(example.utterance, batch_index) for example in rank_examples]
        frame_count = sum(map(self._count_frames, indices)) / world_size
        return Batch(rank_examples, targets, frame_count, has_row, batch_index)

    def _count_frames(self, index: int) -> int:
        if index not in self._frame_counts:
            example = self.examples[index]
            frame_count = len(self.targets.get(example.utterance, 0).frames)
            if frame_count < len(example.ids):
                raise UserError(
                    f"{example.utterance.origin}: the text has more symbols than its audio has frames "
                    f"({len(example.ids)} and {frame_count})."
                )
            self._frame_counts[index] = frame_count
        return self._frame_counts[index]


class FinetuningDataModule(LightningDataModule):
    """Makes each interval between two probes one Lightning epoch, so that a probe is a validation run."""

    def __init__(self, source: BatchSource, update_count: int, updates_per_epoch: int, batches_per_update: int) -> None:
        super().__init__()
        self.source = source
        self.update_count = update_count
        self.updates_per_epoch = updates_per_epoch
        self.batches_per_update = batches_per_update

    def train_dataloader(self) -> DataLoader:
        """Return the batches from the trainer's current update to the end of its epoch."""
        assert self.trainer
        start = self.trainer.global_step
        stop = min((start // self.updates_per_epoch + 1) * self.updates_per_epoch, self.update_count)
        batch_indices = range(start * self.batches_per_update, stop * self.batches_per_update)
        build = partial(self.source.build_batch, rank=self.trainer.global_rank, world_size=self.trainer.world_size)
        return DataLoader(batch_indices, batch_size=None, collate_fn=build)  # type: ignore[arg-type]

    def val_dataloader(self) -> list[int]:
        """Return one placeholder batch. The callbacks score the probe words."""
        return [0]
