import pytest

from helpers.synthetic_runs import build_tokens, make_evaluation_run
from tailtune.reporting.audit import build_audit_sections
from tailtune.reporting.report import load_runs


@pytest.fixture(scope="module")
def sections(tmp_path_factory):
    run = make_evaluation_run(
        tmp_path_factory.mktemp("audit") / "run",
        "letters",
        build_tokens([{"split": "screening"}], "fks", 12, lambda row: row["letter"] != "f"),
        missing_row_letters={"f": ["f"]},
        zipf_band=[3.0, 6.0],
        training_letters={"f": 5, "k": 500, "s": 5000},
    )
    return {section.title: section for section in build_audit_sections(load_runs(run.path))}


def test_findings_list_missing_rows_and_failing_letters(sections):
    missing_row_finding, verdict_finding = sections["Letter audit"].findings
    assert missing_row_finding.endswith("so its tokenizer drops f.")
    assert verdict_finding.startswith("voice under wav2vec2: failing: f.")


def test_rarity_table_separates_rare_letters(sections):
    (row,) = sections["Rarity"].tables[0].rows
    assert row["rare_letters"] == "f"
    assert row["rare_accuracy"].value == 0
    assert row["other_accuracy"].value == 1
