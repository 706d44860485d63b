import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from tailtune.analysis.significance import adjust_holm


def test_adjust_holm_matches_statsmodels():
    p_values = pd.Series([0.04, 0.001, 0.03, 0.5, 0.012])
    expected = multipletests(p_values, method="holm")[1]
    assert adjust_holm(p_values).to_numpy() == pytest.approx(expected)
