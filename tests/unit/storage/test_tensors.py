import numpy as np
import pytest

from tailtune.errors import UserError
from tailtune.storage.tensors import read_tensors, write_tensors


@pytest.fixture
def version_2_path(tmp_path):
    path = tmp_path / "data.safetensors"
    write_tensors(path, {"x": np.ones(99)}, {"format": 2})
    return path


def test_read_tensors_rejects_newer_format(version_2_path):
    with pytest.raises(UserError, match=r"data\.safetensors is a checkpoint of format 2.*up to format 1"):
        read_tensors(version_2_path, "checkpoint", max_version=1)


def test_read_tensors_rejects_truncated_file(version_2_path):
    version_2_path.write_bytes(version_2_path.read_bytes()[:-20])
    with pytest.raises(UserError, match=r"data\.safetensors: it is missing, truncated or corrupt"):
        read_tensors(version_2_path, "checkpoint", max_version=2)
