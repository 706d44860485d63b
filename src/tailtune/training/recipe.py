"""Instantiating a recipe's components for one voice."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from tailtune.components import bind_component, build_private_component, describe_component
from tailtune.compute import fork_seeded_rng
from tailtune.errors import UserError
from tailtune.settings import Recipe
from tailtune.storage.hashing import derive_seed
from tailtune.training.context import TrainingContext
from tailtune.training.modules import AdversarialFinetuningModule, FinetuningModule
from tailtune.training.objectives import Objective
from tailtune.training.optim import bind_optimizer, build_optimizer, build_scheduler
from tailtune.training.parameters import ModuleSubset, ParameterSet
from tailtune.training.parameters.scope import select_modules


@dataclass(frozen=True)
class RecipeComponents:
    """A recipe, instantiated and validated. Building it loads no data and fits nothing."""

    parameters: ParameterSet
    objectives: dict[str, Objective]  # those that apply to the voice and its trainable weights
    create_optimizer: partial[Optimizer]
    create_module: partial[FinetuningModule]

    @classmethod
    def build(cls, context: TrainingContext) -> Self:
        """Make the rows and the parameter set of `context.voice` trainable, and choose the objectives."""
        with fork_seeded_rng(derive_seed("components", context.seed)):
            parameters = _attach_parameters(context)
            objectives = _select_objectives(context)
        create_optimizer = bind_optimizer(context.recipe.optimizer, context.voice.ADAM_DEFAULTS)
        placeholder = build_optimizer(create_optimizer, context.recipe, [nn.Parameter(torch.zeros(1, 1))], [])
        if context.weights:
            placeholder.add_param_group({"params": [nn.Parameter(torch.zeros(1, 1))]})
        build_scheduler(context.recipe, placeholder)  # so that a bad argument fails before the run starts
        components = cls(parameters, objectives, create_optimizer, _bind_module(context, objectives))
        components._validate_data(context)
        return components

    @property
    def needs_discriminator(self) -> bool:
        """Whether any objective is adversarial."""
        return any(objective.needs_discriminator for objective in self.objectives.values())

    @property
    def needs_targets(self) -> bool:
        """Whether any objective reads a latent, spectrogram or waveform of the batch."""
        return any(objective.needs_targets for objective in self.objectives.values())

    def needs_waveforms(self, context: TrainingContext) -> bool:
        """Return whether latents cannot be cached: an objective needs waveforms, or they depend on a trained weight."""
        is_requested = any(objective.needs_waveforms for objective in self.objectives.values())
        return is_requested or context.trains_any("flow", "posterior_encoder", "emb_g")

    def merge_weights(self, context: TrainingContext) -> dict[str, Tensor]:
        """Return the trained weights other than the rows, as the pretrained network names them."""
        with torch.no_grad():
            weights = self.parameters.merge(context.voice.network)
        weights.pop(f"{context.voice.EMBEDDING}.rows", None)
        if unknown := weights.keys() - context.pretrained_voice.network.state_dict().keys():
            raise UserError(
                f"recipe.parameters: {min(unknown)} is not a weight of {context.voice.name}, so it cannot be exported. "
                f"Implement {type(self.parameters).__name__}.merge to fold it into one."
            )
        return weights

    def _validate_data(self, context: TrainingContext) -> None:
        self.merge_weights(context)
        if not self.needs_waveforms(context):
            return
        recipe = context.recipe
        if not context.has_recordings:
            raise UserError(f"recipe.scope={recipe.scope} needs recordings. Choose a corpus such as corpus=ljspeech.")
        if recipe.batch_size < context.trainer_settings.process_count:
            raise UserError(
                f"With recipe.scope={recipe.scope}, recipe.batch_size ({recipe.batch_size}) must be at least the "
                f"number of devices ({context.trainer_settings.process_count})."
            )


def describe_recipe(recipe: Recipe) -> dict[str, Any]:
    """Return the recipe as JSON, with each component's target, arguments and source hash."""
    return describe_component({**dict(recipe), "auxiliary": recipe.auxiliary.model_dump()}, "recipe")


def _attach_parameters(context: TrainingContext) -> ParameterSet:
    recipe = context.recipe
    parameters = build_private_component(recipe.parameters or ModuleSubset, "recipe.parameters", ParameterSet)
    context.voice.unfreeze_rows(context.symbols)
    parameters.attach(select_modules(context.voice, recipe.scope))
    if recipe.scope != "rows" and not context.weights:
        raise UserError(f"{type(parameters).__name__} finds no weight to train in recipe.scope={recipe.scope}.")
    return parameters


def _select_objectives(context: TrainingContext) -> dict[str, Objective]:
    recipe = context.recipe
    preset_objectives = Recipe.get_defaults(recipe.name)["objectives"]
    selected = {}
    for name, component in recipe.objectives.items():
        config_key = f"recipe.objectives.{name}"
        objective = build_private_component(component, config_key, Objective)
        if objective.applies_to(context):
            selected[name] = objective
        elif component != preset_objectives.get(name):
            raise UserError(
                f"{config_key} would do nothing: it reaches no weight that recipe.scope={recipe.scope} trains in "
                f"{context.voice.name}."
            )
    _validate_coverage(context, selected)
    return selected


def _validate_coverage(context: TrainingContext, objectives: Mapping[str, Objective]) -> None:
    """Reject a trainable module that no objective reaches, since it would silently remain unchanged."""
    if any(objective.reaches is None for objective in objectives.values()):
        return
    reached = {name for objective in objectives.values() for name in objective.reaches or ()}
    trained = {name.partition(".")[0] for name in (context.voice.EMBEDDING, *context.weights)}
    if unreached := trained - reached:
        raise UserError(
            f"No objective of recipe={context.recipe.name} can train {min(unreached)} in {context.voice.name}. "
            f"Change recipe.scope ({context.recipe.scope}) or recipe.objectives ({', '.join(objectives) or 'none'})."
        )


def _bind_module(context: TrainingContext, objectives: Mapping[str, Objective]) -> partial[FinetuningModule]:
    recipe = context.recipe
    is_adversarial = any(objective.needs_discriminator for objective in objectives.values())
    base_class = AdversarialFinetuningModule if is_adversarial else FinetuningModule
    bound = bind_component(recipe.module or base_class, "recipe.module")
    if not (isinstance(bound.func, type) and issubclass(bound.func, base_class)):
        raise UserError(f"recipe.module must be a subclass of tailtune.{base_class.__name__}, and is {bound.func}.")
    if context.trainer_settings.process_count > 1 and not bound.func.supports_distributed:
        raise UserError(f"recipe={recipe.name} runs on one device. Set trainer.devices=1.")
    return bound
