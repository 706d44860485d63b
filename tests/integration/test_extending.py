"""The examples of docs/extending.md, run from a directory outside the checkout."""

import re
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

from helpers.commands import read_curves, read_kept_weights, read_summary
from helpers.processes import CHECKOUT_DIRECTORY, INSTALLED_COMMAND, run_process

pytestmark = pytest.mark.slow

MANUAL_TEXT = (CHECKOUT_DIRECTORY / "docs" / "extending.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    """Return a directory with the manual's files of `my-conf/`."""
    directory = tmp_path_factory.mktemp("project")
    for name, text in re.findall(r"^`(my-conf/\S+)`:\n\n```\w+\n(.*?)```", MANUAL_TEXT, re.MULTILINE | re.DOTALL):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)
    return directory


@pytest.fixture(scope="module")
def run_sweep(tiny_commands):
    def run(working_directory, *overrides):
        arguments = [*tiny_commands["e2"], "recipe.row_lr=0.2", *overrides, "-m", "--config-dir", "my-conf"]
        return run_process([INSTALLED_COMMAND, *arguments], working_directory)

    return run


@pytest.fixture(scope="module")
def sweep_directory(project_directory, run_sweep):
    """Run the default recipe and the manual's three recipes."""
    process = run_sweep(project_directory, "recipe=rows,norm_penalty,biases,clamped", "run_dir=recipes")
    assert process.returncode == 0, process.stderr
    return project_directory / "recipes"


def test_installed_command_labels_user_components_in_report(sweep_directory):
    labels = " ".join(pd.read_csv(sweep_directory / "report" / "recipes.csv")["recipe"])
    for label in ("objectives.norm=NormPenalty", "parameters=Biases", "module=ClampedModule"):
        assert label in labels


def test_installed_command_trains_with_user_objective(sweep_directory):
    curves = read_curves(sweep_directory / "recipe-norm_penalty").loc[1:]
    np.testing.assert_allclose(curves["loss"], curves["loss_kl"] + curves["loss_norm"], rtol=1e-6)
    penalized_rows = read_kept_weights(sweep_directory / "recipe-norm_penalty")["rows"]
    default_rows = read_kept_weights(sweep_directory / "recipe-rows")["rows"]
    assert not np.array_equal(penalized_rows, default_rows)


def test_installed_command_trains_user_parameter_set(sweep_directory):
    weight_names = read_kept_weights(sweep_directory / "recipe-biases").keys() - {"rows"}
    assert weight_names
    assert all(name.endswith(".bias") for name in weight_names)


def test_installed_command_trains_with_user_module(sweep_directory):
    clamped_displacement = read_summary(sweep_directory / "recipe-clamped")["rows"]["m"]["displacement"]
    default_displacement = read_summary(sweep_directory / "recipe-rows")["rows"]["m"]["displacement"]
    assert clamped_displacement <= 1.5001 < default_displacement


def test_installed_command_rejects_run_directory_after_source_edit(sweep_directory, run_sweep, tmp_path):
    project_copy = shutil.copytree(sweep_directory.parent, tmp_path / "project")
    source_path = project_copy / "my-conf" / "clamped.py"
    source_path.write_text(source_path.read_text().replace("self.radius)", "2 * self.radius)"))
    process = run_sweep(project_copy, "recipe=rows,clamped", "run_dir=recipes")
    assert process.stderr.count("finished already") == 1
    assert "module.source_identity was" in process.stderr


def test_installed_command_runs_and_reports_user_callback(project_directory, run_sweep):
    process = run_sweep(project_directory, "callbacks=none,row_similarity", "run_dir=callbacks")
    assert process.returncode == 0, process.stderr
    assert "callbacks.row_similarity=RowSimilarity" in (project_directory / "callbacks" / "report.html").read_text()
    similarity = read_curves(project_directory / "callbacks" / "callbacks-row_similarity")["row_similarity"].dropna()
    assert list(similarity.index) == [2, 4]
    assert similarity.between(-1, 0.999).all()


def test_python_example_runs_at_reduced_size(project_directory):
    script = re.search(r"## From Python.*?```python\n(.*?)```", MANUAL_TEXT, re.DOTALL)[1]
    size_arguments = (
        "corpus=tailtune.SelfSpoken(160, 2), probe=tailtune.Probe(selection_words=2, reserve_words=2, every=2), "
        "intervention=tailtune.SecondSpelling(letters=['m'], counts=[160]),"
    )
    script = script.replace("recipe=recipe,", f"{size_arguments} recipe=recipe,")
    script = script.replace("Recipe(", "Recipe(updates=2, batch_size=2, ")
    script = script.replace('"runs/python"', f'"runs/python", cache_dir={str(project_directory / "cache")!r}')
    process = run_process([sys.executable, "-c", script], project_directory, [project_directory / "my-conf"])
    assert process.returncode == 0, process.stderr
    assert re.search(r"^2 \S+ Estimate\(value=", process.stdout, re.MULTILINE)
    assert "loss_norm" in (project_directory / "runs/logs/lightning_logs/version_0/metrics.csv").read_text()
    assert not (project_directory / "runs/python/wandb").exists()
