"""Run the recipe comparison of plan.yaml. Repeating the command resumes it.

python experiments/e2/run.py
"""

import shutil
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from tailtune.analysis.recipes import MAX_DRIFT, compute_final_gains, compute_letter_accuracies
from tailtune.reporting.report import report
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Probe, Recipe
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.e2 import train_e2
from tailtune.voices.load import load_voice

STUDY_DIRECTORY = Path(__file__).parent
RUNS_DIRECTORY = Path("runs/study-e2")
ROW_LEARNING_RATES = (3e-3, 1e-2, 3e-2)
SEARCH_SPACE = {
    "standard": [Recipe(name="standard", scope="text_encoder", lr=lr, row_lr=None) for lr in (2e-4, 6e-4, 2e-3)],
    "row_lr": [Recipe(name="row_lr", scope="text_encoder", lr=2e-4, row_lr=row_lr) for row_lr in ROW_LEARNING_RATES],
    "rows": [Recipe(row_lr=row_lr) for row_lr in ROW_LEARNING_RATES],
}
SEARCH_SEED = 10
FINAL_SEEDS = range(4)

type TrainFunction = Callable[[str, Recipe, int, Probe], RunDirectory]


def measure_gain_and_drift(run_directory: RunDirectory) -> tuple[float, float]:
    """Return a run's final gain and plain-letter drift on selection words, as means over letters."""
    tokens = run_directory.read_tokens().query("split == 'selection'").assign(run=0)
    letter_gains = compute_final_gains(compute_letter_accuracies(tokens))
    return letter_gains["gain"].mean(), letter_gains["drift"].mean()


def search_learning_rates(train_recipe: TrainFunction) -> dict[str, Recipe]:
    """Write search.csv, and return each recipe at the learning rate that the plan's search rule selects."""
    rows = []
    best_recipes = {}
    for name, recipes in SEARCH_SPACE.items():
        scores = []
        for index, recipe in enumerate(recipes):
            probe = Probe(reserve_words=1, every=160)
            run_directory = train_recipe(f"search/{name}-{index}", recipe, SEARCH_SEED, probe)
            gain, drift = measure_gain_and_drift(run_directory)
            # Candidates within MAX_DRIFT rank first, by gain. The others rank by drift.
            scores.append((True, gain) if drift >= -MAX_DRIFT else (False, drift))
            rows.append({"recipe": name, "lr": recipe.lr, "row_lr": recipe.row_lr, "gain": gain, "plain_drift": drift})
        best_recipes[name] = recipes[scores.index(max(scores))]
    pd.DataFrame(rows).round(4).to_csv(STUDY_DIRECTORY / "search.csv", index=False)
    return best_recipes


def main() -> None:
    """Run the search, the comparison on four seeds and the long run, and copy their result files."""
    voice = load_voice()
    rulers = [HeadRuler()]

    def train_recipe(run_name: str, recipe: Recipe, seed: int, probe: Probe) -> RunDirectory:
        job = Job(
            run_dir=RUNS_DIRECTORY / run_name,
            seed=seed,
            plan=STUDY_DIRECTORY / "plan.yaml",
            logger={"mode": "disabled"},
        )
        train_e2(job, voice, rulers, recipe=recipe, probe=probe)
        return RunDirectory(job.run_dir)

    best_recipes = search_learning_rates(train_recipe)
    for seed in FINAL_SEEDS:
        for name, recipe in best_recipes.items():
            train_recipe(f"final/{name}-{seed}", recipe, seed, Probe(every=80))
    report(RUNS_DIRECTORY / "final")
    long_recipe = best_recipes["standard"].model_copy(update={"updates": 1600})
    train_recipe("long", long_recipe, 0, Probe(every=800))
    for file_name in ("recipes.csv", "differences_reserve.csv", "gaps.png"):
        shutil.copy(RUNS_DIRECTORY / "final" / "report" / file_name, STUDY_DIRECTORY)
    shutil.copy(RUNS_DIRECTORY / "long" / "report" / "arms.csv", STUDY_DIRECTORY / "long.csv")


if __name__ == "__main__":
    main()
