import pytest

from helpers.synthetic_runs import build_tokens, make_evaluation_run
from tailtune.analysis.onset import NO_REMEDY
from tailtune.reporting.onset import build_remedy_sections
from tailtune.reporting.report import load_runs


@pytest.mark.parametrize(("second_seed", "expected_labels"), [(0, ["2 voices pooled"]), (1, [])])
def test_remedy_effects_are_pooled_only_over_voices_with_equal_seed(second_seed, expected_labels, tmp_path):
    conditions = [{"split": "screening", "remedy": remedy} for remedy in (NO_REMEDY, "W1")]
    tokens = build_tokens(conditions, "fkm", 4, lambda row: row["remedy"] == "W1" or row["index"] > 0)
    make_evaluation_run(tmp_path / "first", "onset", tokens, "first")
    second_run = make_evaluation_run(tmp_path / "second", "onset", tokens, "second")
    summary = second_run.read_summary()
    summary["setup"]["seed"] = second_seed
    second_run.write_summary(summary)

    (section,) = build_remedy_sections(load_runs(tmp_path))
    rows = [row for table in section.tables for row in table.rows]
    assert [row["voice"] for row in rows[2:]] == expected_labels
    assert [row["effect"].value for row in rows] == pytest.approx([0.25] * len(rows))
