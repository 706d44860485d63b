import os

import pytest
import torch

from tailtune.errors import UserError
from tailtune.voices.checkpoint_io import read_weights


class DirectoryCreatingPickle:
    """An object that creates the directory `path` when it is unpickled without restrictions."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_read_weights_rejects_pickle_that_runs_code(tmp_path):
    torch.save({"model": DirectoryCreatingPickle(tmp_path / "created")}, tmp_path / "model.pth")
    with pytest.raises(UserError, match="could run code"):
        read_weights(tmp_path / "model.pth")
    assert not (tmp_path / "created").exists()


def test_read_weights_names_truncated_file(tmp_path):
    path = tmp_path / "model.pth"
    torch.save({"model": torch.ones(10_000)}, path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(UserError, match=r"model\.pth.*truncated"):
        read_weights(path)
