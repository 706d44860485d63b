import pytest

from tailtune.cli.overrides import build_default_directory, build_directory_name, parse_override, quote_override


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("a=/my data/é (1)", "/my data/é (1)"),
        ("a=[क,ख]", ["क", "ख"]),
        ("a=[U+0915]", ["U+0915"]),
        ("a=it's", "it's"),
        ("a=1e-3", 1e-3),
    ],
)
def test_quote_override_makes_hydra_parse_the_value(override, expected):
    assert parse_override(quote_override(override)).value() == expected


def test_directory_name_joins_keys_and_values():
    assert build_directory_name(["recipe=rows", "seed=0"]) == "recipe-rows_seed-0"


def test_directory_name_distinguishes_paths_with_the_same_last_component():
    assert build_directory_name(["corpus.root=/a/data"]) != build_directory_name(["corpus.root=/b/data"])


def test_directory_name_has_no_path_separator():
    assert "/" not in build_directory_name(["a=../../x/y"])


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [(["seed=1", "logger=none", "trainer.threads=1"], "runs/train_seed-1"), (["logger=none"], "runs/train")],
)
def test_default_directory_omits_keys_that_do_not_affect_results(overrides, expected):
    assert build_default_directory("train", overrides) == expected
