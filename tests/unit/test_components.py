from functools import partial

import pytest
import torch

from tailtune.components import describe_component


class WeightedLoss:
    def __init__(self, weight):
        self.weight = weight


@pytest.mark.parametrize(
    "component",
    [partial(torch.optim.SGD, momentum=0.9), {"_target_": "torch.optim.sgd.SGD", "momentum": 0.9}],
    ids=["partial", "config_node"],
)
def test_description_has_public_target_name_and_arguments(component):
    assert describe_component(component, "optimizer") == {"_target_": "torch.optim.SGD", "momentum": 0.9}


def test_description_of_instance_has_its_constructor_arguments():
    assert describe_component(WeightedLoss(weight=2), "loss")["weight"] == 2
