from pathlib import Path

import numpy as np

from tailtune.trees import convert_to_json, flatten_tree, list_differences, merge_trees


def test_convert_to_json_converts_nested_values():
    converted = convert_to_json({1: (np.int64(2), float("nan"), float("inf")), "path": Path("runs")})
    assert converted == {"1": [2, None, None], "path": "runs"}
    assert type(converted["1"][0]) is int


def test_flatten_tree_joins_keys_with_dots():
    assert flatten_tree({"recipe": {"optimizer": {"lr": 1}}, "seed": 0}) == {"recipe.optimizer.lr": 1, "seed": 0}


def test_list_differences_reports_changed_and_added_leaves():
    old = {"seed": 0, "probe": {"letters": ("m",)}}
    new = {"seed": 1, "probe": {"letters": ["m"], "takes": 2}}
    assert list_differences(old, new) == ["seed was 0 and is 1", "probe.takes was None and is 2"]


def test_merge_trees_merges_mappings_and_replaces_lists():
    merged = merge_trees({"probe": {"takes": 1, "letters": ["m"]}}, {"probe": {"letters": ["f"]}})
    assert merged == {"probe": {"takes": 1, "letters": ["f"]}}
