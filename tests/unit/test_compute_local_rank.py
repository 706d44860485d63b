import pytest
import torch

from tailtune.compute import Compute


@pytest.mark.parametrize(("variable", "visible_count", "expected"), [("LOCAL_RANK", 4, 3), ("SLURM_LOCALID", 1, 0)])
def test_compute_selects_the_visible_gpu_of_the_local_rank(variable, visible_count, expected, monkeypatch):
    selected_indices = []
    monkeypatch.setenv(variable, "3")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: visible_count)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch.cuda, "set_device", selected_indices.append)
    assert Compute.choose().device == torch.device("cuda")
    assert selected_indices == [expected]
