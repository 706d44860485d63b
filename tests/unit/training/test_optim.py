"""Learning rates of the schedules and scheduler presets, against values that were computed from their formulas."""

import numpy as np
import pytest
import torch
from torch import nn

from tailtune.errors import UserError
from tailtune.presets import read_preset
from tailtune.settings import Recipe
from tailtune.training.optim import bind_optimizer, build_optimizer, build_scheduler

ROW_LR = 1e-2
WEIGHT_LR = 1e-4
UPDATE_COUNT = 6
# (1 + cos(π k / 6)) / 2 for k = 0 to 5.
COSINE_MULTIPLIERS = [1, 0.9330127, 0.75, 0.5, 0.25, 0.0669873]


def make_recipe(**overrides):
    defaults = {"name": "row_lr", "scope": "text_encoder", "lr": WEIGHT_LR, "row_lr": ROW_LR, "updates": UPDATE_COUNT}
    return Recipe(**{**defaults, **overrides})


def collect_learning_rates(recipe):
    """Return the learning rate of every update, by the name of the parameter group."""
    rows = nn.Parameter(torch.zeros(1))
    weight = nn.Parameter(torch.zeros(1))
    optimizer = build_optimizer(bind_optimizer(recipe.optimizer, {}), recipe, [rows], [weight])
    config = build_scheduler(recipe, optimizer)
    assert config["interval"] == "step"
    learning_rates = {"rows": [], "weights": []}
    for _ in range(recipe.updates):
        for group in optimizer.param_groups:
            learning_rates[group["name"]].append(group["lr"])
        optimizer.step()
        config["scheduler"].step()
    return learning_rates


def assert_multipliers(recipe, expected):
    learning_rates = collect_learning_rates(recipe)
    np.testing.assert_allclose(learning_rates["rows"], ROW_LR * np.array(expected), rtol=1e-6)
    np.testing.assert_allclose(learning_rates["weights"], WEIGHT_LR * np.array(expected), rtol=1e-6)


@pytest.mark.parametrize(
    ("schedule", "warmup", "expected"),
    [
        ("constant", 0, [1, 1, 1, 1, 1, 1]),
        ("constant", 4, [0.25, 0.5, 0.75, 1, 1, 1]),
        ("linear", 0, [1, 5 / 6, 4 / 6, 3 / 6, 2 / 6, 1 / 6]),
        ("linear", 2, [0.5, 1, 1, 0.75, 0.5, 0.25]),
        ("cosine", 0, COSINE_MULTIPLIERS),
        ("cosine", 2, [0.5, 1, 1, 0.8535534, 0.5, 0.1464466]),
    ],
)
def test_default_scheduler_scales_rows_and_weights_by_schedule(schedule, warmup, expected):
    assert_multipliers(make_recipe(schedule=schedule, warmup=warmup), expected)


def test_cosine_preset_anneals_over_recipe_updates():
    preset = read_preset("scheduler/cosine")
    assert preset["T_max"] == "${recipe.updates}"  # Hydra resolves this in a run
    assert_multipliers(make_recipe(scheduler={**preset, "T_max": UPDATE_COUNT}), COSINE_MULTIPLIERS)


def test_step_preset_halves_learning_rates_every_40_updates():
    recipe = make_recipe(scheduler=read_preset("scheduler/step"), updates=81)
    assert_multipliers(recipe, [1] * 40 + [0.5] * 40 + [0.25])


def test_rows_use_weight_learning_rate_when_row_lr_is_unset():
    recipe = make_recipe(name="standard", row_lr=None)
    assert collect_learning_rates(recipe)["rows"] == [WEIGHT_LR] * UPDATE_COUNT


@pytest.mark.parametrize("overrides", [{"warmup": 2}, {"schedule": "linear"}])
def test_scheduler_preset_rejects_warmup_and_schedule(overrides):
    with pytest.raises(UserError, match="apply to scheduler=default only"):
        collect_learning_rates(make_recipe(scheduler=read_preset("scheduler/step"), **overrides))
