import pandas as pd
import pytest

from tailtune.analysis.cells import FloorEstimator, classify_deficit
from tailtune.analysis.intervals import Estimate


@pytest.mark.parametrize(("position", "expected_floor"), [("initial", 40 / 40), ("final", 40 / 50)])
def test_floor_estimator_pools_positions_only_for_cell_with_few_tokens(position, expected_floor):
    counts = pd.DataFrame(
        [(0, "p", "initial", "inside", 40, 40), (1, "p", "final", "inside", 10, 0)],
        columns=["cluster", "letter", "position", "frame", "tokens", "correct"],
    )
    tokens = pd.DataFrame([{"letter": "p", "position": position, "frame": "inside"}])
    assert FloorEstimator(counts).estimate_for_tokens(tokens).value == expected_floor


def test_classify_deficit_is_unjudgeable_below_minimum_floor():
    assert classify_deficit(Estimate(0, 0, 0.01), Estimate(0.19, 0.18, 0.2)) == "unjudgeable"


@pytest.mark.parametrize(("accuracy", "expected_verdict"), [(0.74, "fails"), (0.8, "undecided"), (0.86, "passes")])
def test_classify_deficit_compares_whole_interval_with_margin(accuracy, expected_verdict):
    estimate = Estimate(accuracy, accuracy - 0.05, accuracy + 0.05)
    assert classify_deficit(estimate, Estimate(0.9, 0.9, 0.9)) == expected_verdict
