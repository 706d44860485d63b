from math import isnan

import pandas as pd
import pytest

from tailtune.analysis.intervals import Estimate
from tailtune.errors import UserError
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.results import E4Result, TrainingResult


def test_estimates_are_read_with_intervals_and_null_as_nan(tmp_path):
    metrics = {"released": 0.9, "start": 0.1, "trained": 0.7, "kept": 0.8, "recovery": None}
    reserve = E4Result({"reserve": {**metrics, "intervals": {"kept": [0.6, 0.95]}}}, tmp_path).reserve
    assert reserve.kept == Estimate(0.8, 0.6, 0.95)
    assert reserve.trained.value == 0.7
    assert isnan(reserve.trained.low)
    assert isnan(reserve.recovery.value)


@pytest.fixture
def training_result(tmp_path):
    RunDirectory(tmp_path).write_curves(pd.DataFrame({"loss": [3.0, 2.0, None]}).rename_axis("update"))
    return TrainingResult({}, tmp_path)


def test_get_metric_returns_last_logged_value(training_result):
    assert training_result.get_metric("loss") == 2


def test_get_metric_rejects_name_that_was_not_logged(training_result):
    with pytest.raises(UserError, match="optimized_metric=los was not logged"):
        training_result.get_metric("los")
