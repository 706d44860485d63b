import csv

from tailtune.analysis.intervals import Estimate
from tailtune.reporting.tables import Table

ROWS = [{"word": "=1+1", "gain": Estimate(-0.5, -0.6, -0.4)}, {"word": "@a_b%", "gain": Estimate(0.1, 0.0, 1.0)}]


def test_csv_escapes_formulas_but_not_negative_numbers():
    assert list(csv.reader(Table("", "", ROWS).to_csv().splitlines())) == [
        ["word", "gain", "gain_low", "gain_high"],
        ["'=1+1", "-0.5", "-0.6", "-0.4"],
        ["'@a_b%", "0.1", "0", "1"],
    ]


def test_latex_escapes_special_characters():
    assert r"@a\_b\% & 10.0 {[}0.0, 100.0{]} \\" in Table("", "", ROWS).to_latex()


def test_format_rows_shows_percentages_except_in_unscaled_columns():
    table = Table("", "", [{"gain": 0.25, "plain_drift": -0.0001, "p": 0.25}, {"gain": 1.0}], unscaled_columns=["p"])
    assert table.format_rows() == [["gain", "plain drift", "p"], ["25.0", "0.0", "0.25"], ["100.0", "–", "–"]]
