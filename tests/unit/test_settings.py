import re

import pytest

from tailtune.arguments import validate_value
from tailtune.errors import UserError
from tailtune.settings import Recipe, SecondSpelling


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"name": "lora", "scope": "rows"}, "recipe=lora cannot have recipe.scope=rows"),
        ({"name": "rows", "scope": "whole"}, "recipe=rows cannot have recipe.scope=whole"),
        ({"name": "standard", "scope": "whole", "lr": 0.1, "row_lr": 0.5}, "for recipe.row_lr=0.5 use recipe=row_lr"),
        ({"name": "row_lr", "scope": "whole"}, "needs recipe.lr"),
        ({"row_lr": None}, "needs recipe.row_lr"),
        ({"warmup": 4, "updates": 4}, "recipe.warmup (4) must be less than recipe.updates (4)"),
    ],
)
def test_recipe_rejects_inconsistent_values(values, message):
    with pytest.raises(UserError, match=re.escape(message)):
        validate_value(Recipe, values, "recipe")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"letters": ["m", "M"]}, "intervention.letters: ['m', 'm'] contains a duplicate"),
        ({"symbols": ["U+E000"]}, "intervention.symbols has length 1 and intervention.letters has length 12"),
    ],
)
def test_second_spelling_rejects_inconsistent_values(values, message):
    with pytest.raises(UserError, match=re.escape(message)):
        validate_value(SecondSpelling, values, "intervention")


def test_letter_can_be_written_as_several_code_points():
    assert SecondSpelling(letters="U+0921+U+093C", counts=[1]).letters == ("\u0921\u093c",)
