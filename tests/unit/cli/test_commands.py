from pathlib import Path
from unittest.mock import create_autospec

import pytest

from tailtune.cli.main import main
from tailtune.corpora import load
from tailtune.tasks import fit_ruler


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {}),
        ("--hidden 0 --seed 0", {"hidden": 0, "seed": 0}),
        (
            "--language de --encoder my/model --layers 4 6 --minutes 1.5 --epochs 3",
            {"language": "de", "encoder": "my/model", "layers": [4, 6], "minutes": 1.5, "epochs": 3},
        ),
    ],
)
def test_ruler_fit_passes_only_the_options_that_are_set(options, expected, monkeypatch, capsys):
    read_mock = create_autospec(load.read_corpus)
    fit_mock = create_autospec(fit_ruler.fit_ruler, return_value={"held_out_phone_error_rate": 0.125})
    monkeypatch.setattr(load, "read_corpus", read_mock)
    monkeypatch.setattr(fit_ruler, "fit_ruler", fit_mock)
    main(["ruler", "fit", "corpus", "head.safetensors", "--corpus", "table", "--skip-bad", *options.split()])
    read_mock.assert_called_once_with("table", Path("corpus"), True)
    fit_mock.assert_called_once_with(read_mock.return_value, Path("head.safetensors"), **expected)
    assert "12.5%" in capsys.readouterr().out
