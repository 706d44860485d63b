"""A padded batch of waveforms with their lengths."""

import mmap
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True, eq=False)
class AudioBatch:
    """Mono `waveforms` [batch, samples] as float32 in ±1, at `sample_rate` Hz.

    `lengths` [batch] has each clip's sample count as int64. No result may depend on the padding after it.
    """

    waveforms: Tensor
    lengths: Tensor
    sample_rate: int

    def __post_init__(self) -> None:
        _validate_tensor("waveforms", self.waveforms, torch.float32, ["batch", "samples"])
        _validate_tensor("lengths", self.lengths, torch.int64, ["batch"])
        batch_size, sample_count = self.waveforms.shape
        if len(self.lengths) != batch_size:
            raise ValueError(f"lengths has {len(self.lengths)} entries, but waveforms has {batch_size} clips.")
        for index, length in enumerate(self.lengths.tolist()):
            if not 0 <= length <= sample_count:
                raise ValueError(f"lengths[{index}]={length} must be from 0 to {sample_count}, the width of waveforms.")
        if self.sample_rate <= 0:
            raise ValueError(f"sample_rate={self.sample_rate} must be positive.")

    @classmethod
    def from_clips(cls, clips: Iterable[np.ndarray], sample_rate: int) -> Self:
        """Copy floating-point `clips`, each of shape [samples], into a zero-padded batch on the CPU."""
        arrays = [np.asarray(clip) for clip in clips]
        for index, array in enumerate(arrays):
            if array.ndim != 1 or not np.issubdtype(array.dtype, np.floating):
                raise ValueError(
                    f"clips[{index}] must be floating-point with shape [samples], "
                    f"but is {array.dtype} with shape {list(array.shape)}."
                )
        lengths = [len(array) for array in arrays]
        waveforms = _allocate_zeros(len(arrays), max(lengths, default=0))
        for waveform, array in zip(waveforms, arrays, strict=True):
            waveform[: len(array)] = array
        return cls(torch.from_numpy(waveforms), torch.tensor(lengths, dtype=torch.int64), sample_rate)

    def to_clips(self) -> list[np.ndarray]:
        """Return each clip without padding, as float32 [samples]. On the CPU these are views of `waveforms`."""
        waveforms = self.waveforms.detach().cpu().numpy()
        return [waveform[:length] for waveform, length in zip(waveforms, self.lengths.tolist(), strict=True)]

    def __len__(self) -> int:
        return len(self.lengths)


def _validate_tensor(name: str, value: object, dtype: torch.dtype, axes: list[str]) -> None:
    expected = f"{name} must be a {dtype} tensor with shape [{', '.join(axes)}]"
    if not isinstance(value, Tensor):
        raise TypeError(f"{expected}, but is a {type(value).__name__}. For arrays, use AudioBatch.from_clips.")
    if value.dtype != dtype or value.ndim != len(axes):
        raise ValueError(f"{expected}, but is {value.dtype} with shape {list(value.shape)}.")


def _allocate_zeros(row_count: int, column_count: int) -> np.ndarray:
    """Return float32 zeros whose pages take no memory until written, so that one long clip does not inflate a batch.

    `np.zeros` requests huge pages, with which every short clip would take 2 MiB.
    """
    element_count = row_count * column_count
    buffer = mmap.mmap(-1, max(element_count, 1) * torch.float32.itemsize, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # the platform has no transparent huge pages
        buffer.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(buffer, np.float32, element_count).reshape(row_count, column_count)
