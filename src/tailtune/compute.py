"""Device and precision selection, seeded random state, and hashes of weights."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import nn

from tailtune.errors import UserError
from tailtune.storage.hashing import compute_hash


@dataclass(frozen=True)
class Compute:
    """The device and floating-point type in which networks run."""

    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, accelerator: str = "auto", precision: str = "auto") -> Compute:
        """Resolve the trainer settings. `auto` selects CUDA if it is available, and bf16 if it is not emulated."""
        if accelerator in ("gpu", "cuda") and not torch.cuda.is_available():
            raise UserError(f"trainer.accelerator={accelerator}, but torch sees no CUDA device. Use cpu or auto.")
        if accelerator != "cpu" and torch.cuda.is_available():
            # Under `trainer.strategy=ddp`, each process prepares its data before Lightning assigns its device.
            if local_rank := os.environ.get("LOCAL_RANK") or os.environ.get("SLURM_LOCALID"):
                torch.cuda.set_device(int(local_rank) % torch.cuda.device_count())  # a task may see only its own GPU
            device_type = "cuda"
            has_native_bf16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            device_type = "cpu"
            has_native_bf16 = torch.cpu._is_avx512_bf16_supported()
        uses_bf16 = precision == "bf16" or (precision == "auto" and has_native_bf16)
        return cls(torch.device(device_type), torch.bfloat16 if uses_bf16 else torch.float32)

    def autocast(self) -> torch.autocast:
        """Return the mixed-precision context for training, in which the weights stay in fp32."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    @property
    def threads(self) -> int:
        """Return the number of intra-op threads that torch uses in this process."""
        return torch.get_num_threads()

    @property
    def label(self) -> str:
        """Return a string such as `cpu fp32`. Cache keys include it, because results depend slightly on both parts."""
        return f"{self.device.type} {'bf16' if self.dtype == torch.bfloat16 else 'fp32'}"


CPU_FP32 = Compute(torch.device("cpu"), torch.float32)


@contextmanager
def fork_seeded_rng(seed: int, device: torch.device = CPU_FP32.device) -> Iterator[None]:
    """Seed the global generators of torch and `random` within the block, and restore their states afterwards."""
    python_state = random.getstate()
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)


def hash_state_dict(module: nn.Module) -> str:
    """Hash the fp32 values of the parameters and buffers in sorted name order, so renaming one can change the hash."""
    state_dict = module.state_dict()
    return compute_hash(*(state_dict[name].float().cpu().numpy() for name in sorted(state_dict)))
