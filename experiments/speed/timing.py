"""Wall-clock timing, and the lower bound that the hardware's arithmetic throughput sets on it."""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode

from tailtune.compute import Compute

# The reference operation: a 1×1 convolution that is large enough to reach peak throughput.
REFERENCE_CHANNELS = 1024
REFERENCE_LENGTH = 2048
REFERENCE_FLOPS = 2 * REFERENCE_CHANNELS**2 * REFERENCE_LENGTH
REFERENCE_REPEAT_COUNT = 30


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the wall time of one call, including the CUDA kernels that it queues."""
    start_time = time.perf_counter()
    function()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start_time


def time_interleaved[T](functions: Mapping[str, Callable[[T], object]], inputs: Iterable[T]) -> dict[str, list[float]]:
    """Call all `functions` on each input in turn, and return the seconds of each call by function name.

    The first input is a warm-up, and its times are omitted.
    """
    seconds: dict[str, list[float]] = {name: [] for name in functions}
    for value in inputs:
        for name, function in functions.items():
            seconds[name].append(measure_seconds(partial(function, value)))
    return {name: values[1:] for name, values in seconds.items()}


def estimate_arithmetic_limit(function: Callable[[], object], compute: Compute) -> float:
    """Return the seconds that the matrix products and convolutions of `function` would take at peak throughput."""
    with FlopCounterMode(display=False) as counter:
        function()
    inputs = torch.randn(1, REFERENCE_CHANNELS, 1, REFERENCE_LENGTH)
    inputs = inputs.to(compute.device, compute.dtype, memory_format=torch.channels_last)
    weight = torch.randn(REFERENCE_CHANNELS, REFERENCE_CHANNELS, 1, 1).to(compute.device, compute.dtype)
    best_seconds = min(measure_seconds(lambda: torch.conv2d(inputs, weight)) for _ in range(REFERENCE_REPEAT_COUNT))
    return counter.get_total_flops() * best_seconds / REFERENCE_FLOPS
