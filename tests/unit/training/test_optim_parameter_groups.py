"""The optimizer's parameter groups: the rows, and the other weights."""

import pytest
import torch

from tailtune.settings import Recipe
from tailtune.training.optim import bind_optimizer, build_optimizer, build_scheduler

RECIPE = Recipe(name="row_lr", scope="text_encoder", lr=1e-4, row_lr=1e-2, updates=12, warmup=4, schedule="linear")


@pytest.fixture
def optimizer():
    rows = torch.nn.Parameter(torch.ones(2))
    weight = torch.nn.Parameter(torch.ones(2))
    return build_optimizer(bind_optimizer(RECIPE.optimizer, {}), RECIPE, [rows], [weight])


def test_rows_have_separate_learning_rate_and_no_weight_decay(optimizer):
    assert [(group["lr"], group["weight_decay"]) for group in optimizer.param_groups] == [(1e-2, 0), (1e-4, 0.01)]


def test_row_group_follows_warmup_and_decay(optimizer):
    scheduler = build_scheduler(RECIPE, optimizer)["scheduler"]
    learning_rates = []
    for _ in range(9):
        learning_rates.append(scheduler.get_last_lr()[0])
        optimizer.step()
        scheduler.step()
    assert [learning_rates[update] for update in (0, 3, 4, 8)] == [0.0025, 0.01, 0.01, 0.005]
