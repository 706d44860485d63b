from helpers.synthetic_runs import make_e4_run
from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.repairs import summarize_repair


def test_summarize_repair_separates_trained_and_kept_recovery(tmp_path):
    run = make_e4_run(tmp_path / "run", lambda row: row["state"] in ("released", "kept"), {"m": "blend"})
    results = summarize_repair(run.read_tokens(), FloorEstimator(run.read_floor("wav2vec2").counts))
    assert results["reserve"]["recovery"] == 1
    assert results["reserve"]["trained_recovery"] == 0
