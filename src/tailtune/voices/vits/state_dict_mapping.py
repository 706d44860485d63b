"""Conversion between a file's state dict and coqui's weight names, with weight norm folded."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tailtune.voices.checkpoint_io import read_weights

Renames = Sequence[tuple[str, Any]]  # (pattern, replacement) arguments of `re.sub`, applied in order
WeightLoader = Callable[[], dict[str, Tensor]]


def _renumber_flow(match: re.Match[str]) -> str:
    return f"flow.flows.{int(match[1]) // 2}"


def _renumber_duration_flow(match: re.Match[str]) -> str:
    return f"dp.{match[1]}.{(int(match[2]) + 1) // 2}"


# From the names of the original VITS implementation, which Piper keeps. It numbers the channel flips between flows as
# layers, and coqui does not.
ORIGINAL: Renames = [
    (r"^enc_p\.", "text_encoder."),
    (r"^enc_q\.", "posterior_encoder."),
    (r"^dec\.cond\.", "dec.cond_layer."),
    (r"^dec\.", "waveform_decoder."),
    (r"^flow\.flows\.(\d+)", _renumber_flow),
    (r"flows\.0\.m$", "flows.0.translation"),
    (r"flows\.0\.logs$", "flows.0.log_scale"),
    (r"^dp\.(\w*flows)\.(\d+)", _renumber_duration_flow),
    (r"^dp\.", "duration_predictor."),
    (r"^discriminators\.", "nets."),
]
# Weight norm stores a weight as a direction and a magnitude. This maps the former's key suffix to the latter's.
_WEIGHT_NORM_SUFFIXES = {
    "weight_v": "weight_g",
    "parametrizations.weight.original1": "parametrizations.weight.original0",
}


class _SourceKeys(NamedTuple):
    """The state dict keys of one weight. With weight norm, `weight` is the key of the direction."""

    weight: str
    magnitude: str | None


def apply_renames(name: str, renames: Renames) -> str:
    """Return `name` after each regular expression substitution of `renames`."""
    for pattern, replacement in renames:
        name = re.sub(pattern, replacement, name)
    return name


def _compute_magnitude(weight: Tensor) -> Tensor:
    """Compute the L2 norm over all dimensions but the first, in float64 so that all machines round alike."""
    return torch.linalg.vector_norm(weight.double(), dim=list(range(1, weight.ndim)), keepdim=True)


@dataclass(frozen=True)
class StateDictMapper:
    """A view, under coqui's names, of the entries of `state` whose keys start with a match of the regex `prefix`."""

    state: Mapping[str, Tensor]
    renames: Renames = ()
    prefix: str = ""

    def get_weights(self) -> dict[str, Tensor]:
        """Return the selected weights in float32 under coqui's names, with weight norm folded."""
        return {name: self._fold_weight(source_keys) for name, source_keys in self._map_names().items()}

    def patch_state_dict(self, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Return all of `state`, updated with those `weights` that differ. The other entries stay bit-identical."""
        state = dict(self.state)
        for name, source_keys in self._map_names().items():
            old_weight = self._fold_weight(source_keys)
            new_weight = weights.get(name, old_weight).reshape(-1, *old_weight.shape[1:])
            if not torch.equal(new_weight, old_weight):
                state[source_keys.weight] = new_weight.contiguous()
                if source_keys.magnitude:
                    state[source_keys.magnitude] = _compute_magnitude(new_weight).float()
        return state

    def _map_names(self) -> dict[str, _SourceKeys]:
        """Map each selected weight's name in coqui to its keys in `state`."""
        mapping = {}
        for source_key in self.state:
            prefix_match = re.match(self.prefix, source_key)
            if not prefix_match or source_key.endswith(tuple(_WEIGHT_NORM_SUFFIXES.values())):
                continue
            name = source_key[prefix_match.end() :]
            magnitude_key = None
            for direction_suffix, magnitude_suffix in _WEIGHT_NORM_SUFFIXES.items():
                if name.endswith(direction_suffix):
                    name = name.removesuffix(direction_suffix) + "weight"
                    magnitude_key = source_key.removesuffix(direction_suffix) + magnitude_suffix
            mapping[apply_renames(name, self.renames)] = _SourceKeys(source_key, magnitude_key)
        return mapping

    def _fold_weight(self, source_keys: _SourceKeys) -> Tensor:
        weight = self.state[source_keys.weight]
        if source_keys.magnitude is not None:
            weight = weight * (self.state[source_keys.magnitude] / _compute_magnitude(weight))
        return weight.float()


def create_lazy_loader(path: Path, entry: str | None, mapper: StateDictMapper) -> WeightLoader | None:
    """Return a function that loads the weights that `mapper` selects, or None if it selects none.

    The function reads `checkpoint[entry]`, or the whole checkpoint if `entry` is None, from `path` again, so the
    weights use no memory until it is called.
    """
    if not mapper._map_names():
        return None
    return partial(_load_mapped_weights, path, entry, replace(mapper, state={}))


def _load_mapped_weights(path: Path, entry: str | None, mapper: StateDictMapper) -> dict[str, Tensor]:
    checkpoint = read_weights(path)
    return replace(mapper, state=checkpoint[entry] if entry else checkpoint).get_weights()
