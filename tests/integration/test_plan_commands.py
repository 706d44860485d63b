"""`tailtune plan`, and runs under a frozen plan."""

import pytest

from helpers.commands import read_summary, run_failing_command
from tailtune.cli.main import main
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.plan import freeze_plan


def freeze_plan_text(text, directory):
    """Write and freeze a plan, and return the override that selects it."""
    (directory / "plan.yaml").write_text(text)
    main(["plan", "freeze", str(directory / "plan.yaml")])
    return f"plan={directory}/plan.yaml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Config:\n  seed: [3]", "unknown key Config. Did you mean config?"),
        ("file: words.txt", "unknown key file. Did you mean files?"),
        ("settings:\n  seed: 3", "unknown key settings"),
        ("config:\nseed: [3]", "unknown key seed. Move settings under `config`"),
        ("config:\n  Seed: 3", "unknown key config.Seed. Did you mean seed?"),
        ("config:\n  recipe:\n    rowlr: 1", "unknown key config.recipe.rowlr. Did you mean recipe.row_lr?"),
        ("config:\n  seed: 3\nconfig:\n  language: de", "the key config is repeated"),
        ("files: [missing.txt]", "missing.txt"),
    ],
)
def test_freeze_rejects_malformed_plan(text, message, tmp_path, capsys):
    (tmp_path / "plan.yaml").write_text(text)
    assert message in run_failing_command(["plan", "freeze", str(tmp_path / "plan.yaml")], capsys)
    assert not (tmp_path / "plan.yaml.log").exists()


def test_verify_detects_changed_line_ending_in_binary_file(tmp_path, capsys):
    (tmp_path / "head.bin").write_bytes(b"\xff\xfe\r\n")
    freeze_plan_text("question: Is it frozen?\nfiles: [head.bin]", tmp_path)
    (tmp_path / "head.bin").write_bytes(b"\xff\xfe\n")
    assert "head.bin has changed" in run_failing_command(["plan", "verify", str(tmp_path / "plan.yaml")], capsys)


def test_run_records_plan_entry_and_prints_departures(run_tiny_e2, tmp_path, capsys):
    plan_path = tmp_path / "plan.yaml"
    plan_path.write_text("config: {recipe: rows, recipe.row_lr: [1e-2, 1e-3], seed: 0}")
    entry = freeze_plan(plan_path)
    record = run_tiny_e2(tmp_path / "run", plan=plan_path, seed=1)["plan"]
    assert (record["entry"], record["sha256"]) == (1, entry["sha256"])
    assert record["departures"] == ["seed is 1, and the plan says 0"]
    assert "Departure from the plan: seed is 1, and the plan says 0." in capsys.readouterr().out


def test_groups_are_compared_by_preset_name(tiny_commands, tmp_path):
    groups = "experiment: e2, corpus: self_spoken, voice: [piper, mms], ruler: wav2vec2, logger: none"
    plan_override = freeze_plan_text(f"config: {{{groups}, probe: gate, voice.name: voice}}", tmp_path)
    main([*tiny_commands["e2"], "experiment=e2", plan_override, f"run_dir={tmp_path}/run"])
    assert read_summary(tmp_path / "run")["plan"]["departures"] == ["probe is default, and the plan says gate"]


@pytest.mark.slow
def test_plan_frozen_after_the_run_started_is_a_departure(tiny_commands, tmp_path, capsys):
    command = [*tiny_commands["letters"], f"run_dir={tmp_path}/run"]
    directory = RunDirectory(tmp_path / "run")

    def resume_run(*overrides):
        directory.write_summary({**directory.read_summary(), "status": "interrupted"})
        main([*command, *overrides])
        return directory.read_summary()["plan"]["departures"]

    main(command)
    plan_override = freeze_plan_text("config: {seed: 0}", tmp_path)
    (departure,) = resume_run(plan_override)
    assert "started without the plan" in departure
    assert departure in capsys.readouterr().out
    assert resume_run(plan_override) == [departure]
    assert departure in resume_run()
