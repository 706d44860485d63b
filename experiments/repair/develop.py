"""Train each recipe variant on the development set, with the same budget. Repeating the command resumes it.

python experiments/repair/develop.py SPEECH [NAME ...]
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from development_set import DevelopmentSet
from variants import ALL_TOKENS, DurationRegression, MaskedKL, NormCappedModule, WaveformCtcGuidance

from tailtune import Recipe
from tailtune.storage.files import read_json, write_json
from tailtune.training.modules import RowRepairModule

STUDY_DIRECTORY = Path(__file__).parent
RUNS_DIRECTORY = Path("runs/study-repair/leads")
EDIT_METHODS = ("copy", "blend")


def build_recipes(development: DevelopmentSet, updates: int = 120) -> dict[str, Recipe]:
    """Return each variant's recipe by name. All have the learning rate, schedule and batch size of `recipe=repair`."""
    build_repair_recipe = partial(Recipe, name="repair", updates=updates)

    def build_kl_recipe(module: Any = None, duration: Any = None, **kl_arguments: Any) -> Recipe:
        objectives = {"kl": partial(MaskedKL, **kl_arguments), "duration": duration, "critic": None}
        return build_repair_recipe(critic=None, module=module, objectives=objectives)

    blended_rows = [row.tolist() for row in development.compute_edited_rows("blend").values()]
    capped_blend = partial(NormCappedModule, start_rows=blended_rows, max_norm=1.0)
    critic = Recipe.get_defaults("repair")["objectives"]["critic"]
    return {
        "plain": build_kl_recipe(),
        "offsets": build_kl_recipe(remove_offsets=True),
        "toward_voice": build_kl_recipe(source="converted"),
        "features": build_kl_recipe(source="whisper"),
        "local": build_kl_recipe(context_width=5),
        "neighbours": build_kl_recipe(capped_blend),
        "duration": build_kl_recipe(duration=DurationRegression),
        "combined": build_kl_recipe(capped_blend, source="converted", remove_offsets=True, context_width=5),
        "critic_alone": build_repair_recipe(objectives={"critic": {"start_fraction": 0.0}}),
        "mismatch_all_frames": build_repair_recipe(critic=None, objectives={"kl": {"context_width": ALL_TOKENS}}),
        "mismatch": build_repair_recipe(critic=None),
        "repair_waveform": build_repair_recipe(objectives={"critic": {**critic, "_target_": WaveformCtcGuidance}}),
        "repair_no_pull": build_repair_recipe(module=partial(RowRepairModule, pull=0.0)),
        "repair": build_repair_recipe(),
    }


def main(speech_directory: Path, selected_names: list[str]) -> None:
    """Run the selected jobs that have no result, or all such jobs, and write leads.csv.

    A job's name is STATE-VARIANT, with the initial state of the rows `lost` or `healthy`.
    """
    development = DevelopmentSet(speech_directory)
    recipes = build_recipes(development)
    voices = {"lost": development.damaged_voice, "healthy": development.pretrained_voice}
    job_names = [f"lost-{variant}" for variant in ("none", *EDIT_METHODS, *recipes) if variant != "repair_no_pull"]
    job_names += [f"healthy-{variant}" for variant in ("none", "plain", "mismatch", "repair_no_pull", "repair")]
    for job_name in selected_names or job_names:
        result_path = RUNS_DIRECTORY / f"{job_name}.json"
        if result_path.exists():
            continue
        row_state, variant = job_name.split("-")
        edited_rows = development.compute_edited_rows(variant) if variant in EDIT_METHODS else {}
        voice = voices[row_state].copy_with_rows(edited_rows)
        if variant in recipes:
            development.train_rows(voice, recipes[variant])
        write_json(result_path, {"rows": row_state, "lead": variant, **development.measure_accuracy(voice)})
    result_paths = [RUNS_DIRECTORY / f"{job_name}.json" for job_name in job_names]
    results = [read_json(path) for path in result_paths if path.exists()]
    pd.DataFrame(results).round(3).to_csv(STUDY_DIRECTORY / "leads.csv", index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
