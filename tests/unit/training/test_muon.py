import copy

import pytest
import torch
from torch import nn

from tailtune.training.muon import Muon, orthogonalize_kernel


@pytest.mark.parametrize("axis", [0, 1])
def test_orthogonalized_kernel_is_the_scaled_polar_factor(axis):
    matrix = torch.randn(4, 24, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    actual = orthogonalize_kernel(matrix.view(4, 8, 3).movedim(0, axis)).movedim(axis, 0).flatten(1)
    torch.testing.assert_close(actual, 0.2 * 24**0.5 * left @ right, atol=1e-3, rtol=0)


def test_zero_gradient_gives_no_update():
    assert not orthogonalize_kernel(torch.zeros(4, 8, 3)).any()


def test_matrices_and_vectors_follow_adamw():
    torch.manual_seed(0)
    layer = nn.Linear(3, 2)
    expected = copy.deepcopy(layer)
    settings = {"lr": 0.1, "weight_decay": 0.2}
    optimizers = {
        layer: Muon([{"params": layer.parameters(), **settings}]),
        expected: torch.optim.AdamW(expected.parameters(), betas=(0.8, 0.99), eps=1e-9, **settings),
    }
    for inputs in torch.randn(5, 3):
        for module, optimizer in optimizers.items():
            optimizer.zero_grad()
            module(inputs).square().sum().backward()
            optimizer.step()
    torch.testing.assert_close(layer.state_dict(), expected.state_dict())
