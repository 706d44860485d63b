import pytest

from helpers.synthetic_runs import is_correct_when_healthy, make_e2_run, make_recipe_sweep
from tailtune.reporting.e2 import build_e2_sections
from tailtune.reporting.report import load_runs


@pytest.fixture(scope="module")
def sections(tmp_path_factory):
    sweep_directory = make_recipe_sweep(tmp_path_factory.mktemp("sweep"))
    make_e2_run(sweep_directory / "long", is_correct_when_healthy, "fm", 6, updates=600)
    return list(build_e2_sections(load_runs(sweep_directory)))


def test_runs_with_different_update_counts_are_not_pooled(sections):
    assert [section.title.rpartition(": ")[2] for section in sections] == ["recipe.updates=4", "recipe.updates=600"]


def test_sweep_section_names_recipe_with_highest_gain(sections):
    assert sections[0].findings[0].startswith("Winner: rows (row_lr=0.01). On reserve words its gain is 100%")


def test_recipe_table_has_run_count_gain_and_updates_to_target_gain(sections):
    columns = ["recipe", "runs", "reserve_gain", "updates_to_80%_gain"]
    assert sections[0].tables[0].to_dataframe()[columns].fillna(-1).to_numpy().tolist() == [
        ["rows (row_lr=0.01)", 4, 1.0, 4],
        ["rows (row_lr=0.0001)", 4, 0.0, -1],
    ]
