import numpy as np
import pytest
import torch

from tailtune.compute import CPU_FP32, hash_state_dict
from tailtune.rulers.fit import EncodedUtterance, compute_phone_error_rate, fit_head

INVENTORY = ["a", "k", "m"]


def make_examples(count, seed):
    """Return utterances whose features are one-hot labels, with a blank frame after each phone."""
    rng = np.random.default_rng(seed)
    examples = []
    for _ in range(count):
        label_ids = rng.integers(1, len(INVENTORY) + 1, rng.integers(2, 6))
        frame_labels = [frame_label for label_id in label_ids for frame_label in (label_id, 0)]
        features = 10 * torch.eye(len(INVENTORY) + 1, dtype=torch.bfloat16)[frame_labels]
        examples.append(EncodedUtterance(features, tuple(INVENTORY[label_id - 1] for label_id in label_ids)))
    return examples


@pytest.mark.parametrize("hidden_channels", [0, 32])
def test_fit_head_learns_separable_features(hidden_channels):
    head = fit_head(make_examples(20, seed=0), INVENTORY, hidden_channels, 30, CPU_FP32, seed=0)
    assert compute_phone_error_rate(head, INVENTORY, make_examples(10, seed=1)) < 0.1


def test_fit_head_depends_only_on_seed():
    examples = make_examples(20, seed=0)
    first, repeated, other = (
        hash_state_dict(fit_head(examples, INVENTORY, 4, 2, CPU_FP32, seed)) for seed in (0, 0, 1)
    )
    assert first == repeated
    assert first != other
