"""Predicted naturalness by Distill-MOS (Stahl and Gamper, 2025), whose weights are part of its package."""

import io
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import version

import numpy as np
import torch
from torch import nn

from tailtune.compute import fork_seeded_rng
from tailtune.probing.clips import CachedRecognizer, Clips, recognize_with_cache
from tailtune.storage.cache import Cache


def get_mos_identity() -> str:
    """Return the name and version of the MOS predictor."""
    return f"distillmos {version('distillmos')}"


def predict_mos(clips: Clips, device: torch.device, cache: Cache) -> list[float]:
    """Return each clip's predicted mean opinion score, from 1 to 5. The model runs in fp32."""

    def predict_batch(waveforms: Sequence[np.ndarray]) -> Iterator[dict[str, float]]:
        model = _load_model().to(device)
        for waveform in waveforms:
            with torch.no_grad():
                score = model(torch.from_numpy(waveform)[None].to(device))
            yield {"mos": float(score)}

    predictor = CachedRecognizer((get_mos_identity(), device.type), predict_batch)
    return [results["mos"]["mos"] for results in recognize_with_cache(clips, {"mos": predictor}, cache)]


@cache
def _load_model() -> nn.Module:
    from distillmos import ConvTransformerSQAModel  # imports librosa

    # The constructor draws initial weights, and prints the path of the trained ones.
    with fork_seeded_rng(0), redirect_stdout(io.StringIO()):
        return ConvTransformerSQAModel().eval()
