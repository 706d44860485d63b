import hashlib

import pytest

from tailtune.errors import UserError
from tailtune.tasks.plan import check_run, freeze_plan, verify_plan

PLAN_TEXT = """question: Does the learning rate matter?
config:
  recipe: rows
  recipe.row_lr: [1e-2, 1e-3]
  seed: 0
files: [words.txt]
"""
AMENDED_PLAN_TEXT = PLAN_TEXT.replace("seed: 0", "seed: 1")


@pytest.fixture
def plan_path(tmp_path, monkeypatch):
    """Write an unfrozen plan. Hashing the real word list takes time, so it is replaced by two words."""
    monkeypatch.setattr("tailtune.tasks.plan.load_frequent_words", lambda language: ["table", "chair"])
    (tmp_path / "words.txt").write_text("table\n")
    (tmp_path / "plan.yaml").write_text(PLAN_TEXT)
    return tmp_path / "plan.yaml"


def test_verify_rejects_unfrozen_plan(plan_path):
    with pytest.raises(UserError, match="not frozen"):
        verify_plan(plan_path)


def test_freeze_records_sha256_and_utc_time(plan_path):
    entry = freeze_plan(plan_path)
    assert entry["sha256"] == hashlib.sha256(PLAN_TEXT.encode()).hexdigest()
    assert entry["time"].endswith("+00:00")


def test_unchanged_plan_keeps_its_entry(plan_path):
    entry = freeze_plan(plan_path)
    assert freeze_plan(plan_path) == entry
    assert verify_plan(plan_path) == (entry, [])


@pytest.mark.parametrize("file_name", ["plan.yaml", "words.txt"])
def test_verify_names_the_changed_file(file_name, plan_path):
    freeze_plan(plan_path)
    with plan_path.with_name(file_name).open("a") as file:
        file.write("# appended\n")
    with pytest.raises(UserError, match=f"{file_name} has changed since entry 1"):
        verify_plan(plan_path)


def test_amendment_requires_reason(plan_path):
    freeze_plan(plan_path)
    plan_path.write_text(AMENDED_PLAN_TEXT)
    with pytest.raises(UserError, match="--reason"):
        freeze_plan(plan_path)


def test_verify_rejects_plan_that_matches_only_an_earlier_entry(plan_path):
    freeze_plan(plan_path)
    plan_path.write_text(AMENDED_PLAN_TEXT)
    assert freeze_plan(plan_path, "another seed")["entry"] == 2
    plan_path.write_text(PLAN_TEXT)
    with pytest.raises(UserError, match="has changed since entry 2"):
        verify_plan(plan_path)


def test_verify_reports_changed_code_as_departure(plan_path, monkeypatch, tmp_path):
    freeze_plan(plan_path)
    monkeypatch.setattr("tailtune.tasks.plan._PACKAGE_DIRECTORY", tmp_path)
    _, departures = verify_plan(plan_path)
    assert departures == ["tailtune's code has changed"]


def test_check_run_accepts_any_value_of_a_planned_list(plan_path):
    freeze_plan(plan_path)
    config = {"recipe": {"name": "rows", "row_lr": 0.001}, "seed": 0}
    assert check_run(plan_path, config)["departures"] == []
