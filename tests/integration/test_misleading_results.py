"""Reports state damage and uncertainty, and `export` refuses a damaged voice."""

import re

import numpy as np
import pandas as pd
import pytest

from helpers.synthetic_runs import (
    STORED_DIRECTORY,
    build_e2_tokens,
    copy_run,
    is_correct_when_healthy,
    is_correct_when_ruined,
    make_e2_run,
    make_e4_run,
)
from tailtune.analysis.regression import find_regressions
from tailtune.cli.main import main
from tailtune.storage.run_directory import RunDirectory


@pytest.fixture
def run_report(capsys):
    def run_command(directory):
        """Run `tailtune report`, and return the terminal output and the page."""
        main(["report", str(directory)])
        return capsys.readouterr().out, (directory / "report.html").read_text()

    return run_command


def assert_export_refused(run, capsys, expected_message):
    output_directory = run.path.parent / "export"
    with pytest.raises(SystemExit, match="1"):
        main(["export", str(run.path), str(output_directory)])
    error = capsys.readouterr().err
    assert expected_message in error
    assert "--force" in error
    assert not output_directory.exists()


def test_report_prints_gain_drift_and_regression(tmp_path, run_report):
    terminal, page = run_report(make_e2_run(tmp_path / "run", is_correct_when_ruined).path)
    assert "gap closed" not in terminal
    assert re.search(r"gain +plain drift", terminal)
    for output in (terminal, page):
        assert "gain 0%" in output
        assert "plain drift -100%" in output
        assert "Damage: accuracy on plain letters fell from 100% to 0%" in output


def test_sweep_report_names_only_run_with_regression(tmp_path, run_report):
    make_e2_run(tmp_path / "healthy", is_correct_when_healthy)
    make_e2_run(tmp_path / "ruined", is_correct_when_ruined, row_lr=1.0)
    for output in run_report(tmp_path):
        assert re.findall(r"Damage in (\w+)", output) == ["ruined"]


def test_export_refuses_collapsed_voice_with_three_probe_words_unless_forced(tmp_path, capsys):
    run = copy_run("e2", tmp_path / "run")
    tokens = run.read_tokens()
    tokens.loc[tokens["update"] > 0, "outcome"] = "deleted"
    run.write_tokens(tokens)
    assert_export_refused(run, capsys, "plain letters fell from 67% to 0%")
    main(["export", str(run.path), str(tmp_path / "export"), "--force"])
    assert "measured worse" in capsys.readouterr().err
    assert (tmp_path / "export" / "en_US-ljspeech-medium.onnx").exists()


def test_export_refuses_significant_partial_loss(tmp_path, capsys):
    run = make_e2_run(tmp_path / "run", lambda row: row["update"] == 0 or row["index"] >= 2, "bdfm", 10)
    assert_export_refused(run, capsys, "plain letters fell from 100% to 80%")


@pytest.mark.parametrize("damaged_letter", ["m", "s"], ids=["lost row stays random", "untouched letter"])
def test_export_refuses_e4_voice_with_one_damaged_letter(damaged_letter, tmp_path, capsys):
    def is_correct(row):
        return row["state"] == "released" or row["letter"] != damaged_letter

    run = make_e4_run(tmp_path / "run", is_correct, {"m": "start", "k": "trained", "f": "trained"}, word_count=3)
    assert_export_refused(run, capsys, f"the letter {damaged_letter} fell from 100% to 0%")


def test_export_refuses_voice_with_regression_on_held_out_sentences(tmp_path, capsys, run_report):
    run = make_e2_run(tmp_path / "run", is_correct_when_healthy)
    summary = run.read_summary()
    summary["setup"]["watch"] = {"sentences": 2}
    run.write_summary(summary)
    initial_tokens = RunDirectory(STORED_DIRECTORY / "words").read_tokens().assign(update=0)
    final_tokens = initial_tokens.query("candidate > 0").assign(update=4, heard=False)
    run.write_word_tokens(pd.concat([initial_tokens, final_tokens]))
    assert_export_refused(run, capsys, "held-out sentences fell from 70% to 0%")
    assert all("Damage: accuracy on the words of held-out" in output for output in run_report(run.path))


@pytest.mark.parametrize(
    ("letters", "word_count"),
    [
        ("m", 2),
        pytest.param("bdfm", 3, marks=pytest.mark.slow),
        pytest.param("bdfgklmnpstv", 9, marks=pytest.mark.slow),
    ],
)
def test_regression_rule_ignores_noise_and_detects_collapse(letters, word_count):
    tokens = build_e2_tokens(is_correct_when_healthy, letters, word_count)
    generator = np.random.default_rng(0)

    def estimate_rejection_probability(accuracy_after, trial_count):
        """Draw all tokens independently, which is noisier than the paired seeds of a real run."""
        probabilities = np.where(tokens["update"] == 0, 0.85, accuracy_after)
        outcomes = np.where(generator.random((trial_count, len(tokens))) < probabilities, "correct", "deleted")
        return np.mean([bool(find_regressions("e2", tokens.assign(outcome=outcome))) for outcome in outcomes])

    assert estimate_rejection_probability(0.85, 100) <= 0.05
    assert estimate_rejection_probability(0.02, 40) >= 0.95


def test_e4_report_separates_trained_and_kept_recovery(tmp_path, run_report):
    def is_correct(row):
        return row["letter"] != "m" or row["state"] == "released" or (row["state"] == "kept" and row["index"] < 9)

    run = make_e4_run(tmp_path / "blend", is_correct, {"m": "blend"}, word_count=25)
    for output in run_report(run.path):
        assert re.search(r"Recovery: 0% \[.*\] with the trained rows, 36% \[.*\] with the kept rows", output)
        assert "untrained rows (m: blend)" in output
    make_e4_run(tmp_path / "start", is_correct, {"m": "start"})
    terminal, _ = run_report(tmp_path)
    assert re.search(r"blend +wav2vec2 +0\.0 \[.*\] +36\.0 \[.*\] +m: blend", terminal)


def assert_intervals_plausible(directory, terminal, page):
    latex = "".join(path.read_text() for path in directory.glob("report/*.tex"))
    page_text = re.sub(r"<img .*|<script.*?</script>", "", page)
    for output in (terminal, page_text, latex.replace("{[}", "[").replace("{]}", "]")):
        assert "too few words" in output
        assert "probe.reserve_words" in output
        assert not re.search(r"\b(inf|nan)\b", output)
        for low, high in re.findall(r"\[(-?[\d.]+)%?, (-?[\d.]+)%?\]", output):
            assert float(high) - float(low) <= 150
    for path in directory.glob("report/*.csv"):
        table = pd.read_csv(path)
        for low_column in table.filter(regex="_low$"):
            assert not (table[low_column.replace("_low", "_high")] - table[low_column] > 1.5).any()


@pytest.mark.parametrize("word_count", [1, 2])
def test_e4_report_replaces_uninformative_interval_with_advice(word_count, tmp_path, run_report):
    def is_correct(row):
        return row["state"] == "released" or (row["state"] == "kept" and row["frame"] == "inside")

    run = make_e4_run(tmp_path / "run", is_correct, {"m": "trained"}, word_count)
    assert_intervals_plausible(run.path, *run_report(run.path))


@pytest.mark.slow
def test_e2_reports_replace_uninformative_interval_with_advice(tmp_path, run_report):
    run = copy_run("e2", tmp_path / "single")
    assert_intervals_plausible(run.path, *run_report(run.path))
    make_e2_run(tmp_path / "sweep" / "0", is_correct_when_healthy, "mk", 2, seed=0)
    make_e2_run(tmp_path / "sweep" / "1", is_correct_when_ruined, "mk", 2, seed=1)
    assert_intervals_plausible(tmp_path / "sweep", *run_report(tmp_path / "sweep"))
