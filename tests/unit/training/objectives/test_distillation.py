import copy

import pytest

from helpers.modules import build_module, wrap_ids
from tailtune.compute import CPU_FP32
from tailtune.probing.scoring import Scorer
from tailtune.settings import Recipe
from tailtune.storage.cache import Cache
from tailtune.training.data import Batch
from tailtune.training.objectives import EncoderDistillation


@pytest.fixture
def module(tiny_voice, tmp_path):
    """Return a module that trains the text encoder and the row of m."""
    recipe = Recipe(name="row_lr", scope="text_encoder", lr=1e-4, objectives={"distillation": EncoderDistillation})
    return build_module(copy.deepcopy(tiny_voice), ["m"], recipe, Scorer([], "en-us", CPU_FP32, Cache(tmp_path)))


def compute_loss(module, text):
    examples = wrap_ids([module.voice.front_end.encode(text)])
    with module.start_step(Batch(examples, [], 1, [True])) as step:
        return module.objectives["distillation"](step).item()


def test_distillation_does_not_penalize_a_change_of_rows(module):
    module.rows.data += 1
    assert compute_loss(module, "Some fine people.") == pytest.approx(0, abs=1e-6)


def test_distillation_penalizes_squared_change_of_prior_mean(module):
    module.network.text_encoder.proj.bias.data[0] += 0.1
    assert compute_loss(module, "Fine people.") == pytest.approx(30 * 0.1**2, rel=1e-3)


def test_distillation_ignores_tokens_near_a_trained_row(module):
    module.network.text_encoder.proj.bias.data[0] += 0.1
    assert compute_loss(module, "m") == 0
