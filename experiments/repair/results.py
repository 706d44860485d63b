"""Tabulate the finished runs of run.py and controls.py.

python experiments/repair/results.py
"""

from pathlib import Path
from typing import Any

import pandas as pd
from run import RUNS_DIRECTORY, STUDY_DIRECTORY

from tailtune.analysis.repairs import compute_state_metrics
from tailtune.analysis.words import classify_word_errors, compute_word_metrics
from tailtune.reporting.report import load_runs
from tailtune.reporting.sections import FinishedRun, group_runs
from tailtune.reporting.tables import Table, create_results_console


def load_finished_runs(directory: Path) -> list[FinishedRun]:
    """Load the runs under `directory`, except interrupted and failed ones."""
    return [run for run in load_runs(directory) if run.summary["status"] == "finished"]


def get_condition_name(run: FinishedRun) -> str:
    """Return a test run's name without its seed suffix."""
    return run.name.rpartition("-")[0]


def pool_reserve_tokens(runs: list[FinishedRun]) -> pd.DataFrame:
    """Concatenate the reserve tokens of the target letters. A word's tokens from all seeds form one cluster."""
    return pd.concat(run.all_tokens.query("split == 'reserve' and target") for run in runs)


def compare_with_edits(runs: list[FinishedRun]) -> dict[str, Any]:
    """Compare each trained row with the better of its `copy` and `blend` edits, by the gate's accuracies."""
    accuracies = pd.DataFrame([row["accuracy"] for run in runs for row in run.summary["gate"]["rows"].values()])
    best_edit = accuracies[["copy", "blend"]].max(axis=1)
    return {
        "rows": len(accuracies),
        "trained": accuracies["trained"].mean(),
        "best_edit": best_edit.mean(),
        "trained_wins": int((accuracies["trained"] > best_edit).sum()),
    }


def main() -> None:
    """Print the five result tables, and write each as a CSV file."""
    test_runs = load_finished_runs(RUNS_DIRECTORY / "test")
    control_runs = load_finished_runs(RUNS_DIRECTORY / "controls")
    conditions = {get_condition_name(runs[0]): runs for runs in group_runs(test_runs, get_condition_name)}
    conditions |= {run.name: [run] for run in control_runs if run.summary["task"] == "e4"}
    tables = {
        "results": [
            {"runs": name, "seeds": len(runs), **compute_state_metrics(pool_reserve_tokens(runs))}
            for name, runs in conditions.items()
        ],
        "seeds": [{"run": run.name, **compute_state_metrics(pool_reserve_tokens([run]))} for run in test_runs],
        "letters": [
            {"runs": name, "letter": letter, **compute_state_metrics(tokens)}
            for name, runs in conditions.items()
            for letter, tokens in pool_reserve_tokens(runs).groupby("letter")
        ],
        "edits": [
            {"runs": name, **compare_with_edits(runs)} for name, runs in conditions.items() if name.startswith("lost")
        ],
        "words": [
            {"voice": run.name, **compute_word_metrics(classify_word_errors(run.all_tokens))}
            for run in load_finished_runs(RUNS_DIRECTORY)
            if run.summary["task"] == "words"
        ],
    }
    for name, rows in tables.items():
        table = Table(name, name, rows)
        (STUDY_DIRECTORY / f"{name}.csv").write_text(table.to_csv(), encoding="utf-8")
        table.print(create_results_console())


if __name__ == "__main__":
    main()
