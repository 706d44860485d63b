from math import isnan

from tailtune.analysis.gaps import compute_gap_metrics


def test_gap_metrics_report_no_gain_when_plain_accuracy_collapses():
    metrics = compute_gap_metrics(plain_before=0.9, new_before=0.1, plain_after=0.1, new_after=0.1)
    assert metrics["gap_closed"] == 1
    assert metrics["gain"] == 0


def test_gap_closed_is_undefined_below_minimum_gap():
    metrics = compute_gap_metrics(plain_before=0.9, new_before=0.85, plain_after=0.9, new_after=0.9)
    assert isnan(metrics["gap_closed"])
