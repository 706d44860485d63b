"""A model that runs in onnxruntime."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from tailtune.compute import CPU_FP32, Compute
from tailtune.errors import UserError


class OnnxModel:
    """An ONNX file with its inference session. CUDA needs the package `onnxruntime-gpu`.

    `config_key` is the key to name in the error for an invalid file.
    """

    def __init__(self, path: Path, config_key: str) -> None:
        self.path = path
        self.config_key = config_key
        self._sessions: dict[tuple[str, int], Any] = {}  # only the latest, by provider and thread count
        self._load_session(CPU_FP32)  # validates the file

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_sessions": {}}

    def __call__(self, compute: Compute, **inputs: np.ndarray) -> list[np.ndarray]:
        """Run the graph on its named `inputs`, and return all of its outputs."""
        return self._load_session(compute).run(None, inputs)

    def _load_session(self, compute: Compute) -> Any:
        providers = ["CPUExecutionProvider"]
        if compute.device.type == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
            providers.insert(0, "CUDAExecutionProvider")
        cache_key = (providers[0], compute.threads)
        if cache_key not in self._sessions:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = compute.threads
            try:
                self._sessions = {cache_key: onnxruntime.InferenceSession(self.path, options, providers)}
            except Exception as error:  # onnxruntime's errors share no other base class
                message = f"{self.config_key}: {self.path} is damaged, or is not an ONNX model ({error})."
                raise UserError(message) from None
        return self._sessions[cache_key]
