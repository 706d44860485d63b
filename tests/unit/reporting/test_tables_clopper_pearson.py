from tailtune.analysis.intervals import estimate_clopper_pearson
from tailtune.reporting.tables import Table


def test_table_marks_clopper_pearson_interval():
    table = Table("", "", [{"rate": estimate_clopper_pearson(0, 7890)}], decimals=2)
    assert table.format_rows()[1] == ["0.00 [0.00, 0.05]*"]
    assert table.to_dataframe()["bounded"].tolist() == ["rate"]
