from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tailtune.errors import UserError
from tailtune.training.checkpoint_io import SafetensorsCheckpointIO

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("a/#0é")
KEYS = st.integers(0, 2) | st.text("a/#0", max_size=2)
STATES = st.recursive(
    SCALARS | st.lists(st.integers(-9, 9), max_size=3).map(torch.tensor),
    lambda children: st.lists(children) | st.lists(children).map(tuple) | st.dictionaries(KEYS, children),
    max_leaves=12,
)


def save_and_load(state, directory):
    checkpoint_io = SafetensorsCheckpointIO(upgrade_format_1=None)
    checkpoint_io.save_checkpoint({"state": state}, directory / "checkpoint")
    return checkpoint_io.load_checkpoint(directory / "checkpoint")["state"]


@given(STATES)
def test_checkpoint_round_trip_preserves_values_and_types(tmp_path_factory, state):
    assert repr(save_and_load(state, tmp_path_factory.getbasetemp())) == repr(state)


def test_checkpoint_round_trip_preserves_special_types(tmp_path):
    state = [Counter({3: 1}), torch.tensor(1.5).bfloat16(), np.arange(2), tmp_path, {2}, float("inf")]
    assert repr(save_and_load(state, tmp_path)) == repr(state)


def test_checkpoint_rejects_unsupported_object_and_names_its_path(tmp_path):
    with pytest.raises(UserError, match="state/callback/0, which is a object"):
        save_and_load({"callback": [object()]}, tmp_path)
