"""The recipe that E4 uses when none is chosen."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from tailtune.arguments import validate_value
from tailtune.rulers.base import Ruler
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Recipe
from tailtune.storage.run_directory import RunDirectory
from tailtune.voices.trainable import TrainableVoice
from tailtune.voices.vits.voice import VitsVoice

logger = logging.getLogger(__name__)

_CRITIC_LANGUAGE = "en-us"  # of the shipped Whisper head
_CRITIC_ENCODER = "openai/whisper-base"


def choose_default_recipe(
    job: Job, voice: TrainableVoice, rulers: Sequence[Ruler], overrides: Mapping[str, Any] | None = None
) -> Recipe:
    """Return `repair` for a VITS voice and `rows` for any other, with `overrides` applied.

    An existing run in `job.run_dir` keeps its recipe, so that repeating its command resumes it.
    """
    overrides = dict(overrides or {})
    directory = RunDirectory(job.run_dir.expanduser())
    previous_name = directory.read_summary()["setup"].get("recipe", {}).get("name") if directory.exists() else None
    if previous_name == "rows" or not isinstance(voice, VitsVoice):
        return validate_value(Recipe, {"name": "rows", **overrides}, "recipe")
    if "critic" not in overrides and (reason := _explain_missing_critic(job.language, rulers)):
        logger.warning(
            f"recipe=repair trains without a critic, because {reason}. To add one, set recipe.critic to a head."
        )
        overrides["critic"] = None
    return validate_value(Recipe, {"name": "repair", **overrides}, "recipe")


def _explain_missing_critic(language: str, rulers: Sequence[Ruler]) -> str | None:
    """Return why the shipped critic cannot be used, or None if it can."""
    if language != _CRITIC_LANGUAGE:
        return f"none ships for language={language}"
    if rulers and isinstance(rulers[0], HeadRuler) and rulers[0].header["encoder"] == _CRITIC_ENCODER:
        return f"the shipped one shares its encoder with the ruler {rulers[0].name}"
    return None
