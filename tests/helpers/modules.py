"""Building a Lightning module without a run around it."""

from pathlib import Path

from tailtune.corpora.base import Utterance
from tailtune.settings import TrainerConfig
from tailtune.training.context import TrainingContext
from tailtune.training.data import Example
from tailtune.training.modules import ModuleParts
from tailtune.training.recipe import RecipeComponents


def build_module(voice, symbols, recipe, scorer, **networks):
    """Return the module of `recipe`, which trains `voice` in place. `networks` are the posterior and discriminator."""
    examples = [Example(Utterance("placeholder", "", Path("placeholder.wav")), [])]
    context = TrainingContext(voice, voice, symbols, examples, recipe, TrainerConfig(), 0, scorer, [])
    components = RecipeComponents.build(context)
    for objective in components.objectives.values():
        objective.prepare(context, None)
    return components.create_module(
        ModuleParts(context, components.objectives, components.create_optimizer, **networks)
    )


def wrap_ids(ids_per_text):
    """Return an `Example` with an empty text for each list of token ids."""
    return [Example(Utterance(str(index), ""), ids) for index, ids in enumerate(ids_per_text)]
