import pandas as pd
import pytest

from tailtune.analysis.cells import FloorEstimator
from tailtune.analysis.finetuning import select_target_letters, summarize_finetuning

CELL = {"letter": "b", "position": "initial", "frame": "inside"}


def test_target_letters_are_the_failing_ones():
    assert select_target_letters({"failing_letters": ["b", "g"], "letters": {}}) == ["b", "g"]


def test_target_letters_without_failures_are_the_three_furthest_below_their_floors():
    differences = {"b": -0.05, "d": 0.1, "f": -0.2, "g": 0.0, "k": 0.05}
    letters = {
        letter: {"accuracy": 0.8 + difference, "floor": 0.8, "verdict": "undecided"}
        for letter, difference in differences.items()
    }
    letters["q"] = {"accuracy": 0.0, "floor": None, "verdict": "unjudgeable"}
    assert select_target_letters({"failing_letters": [], "letters": letters}) == ["f", "b", "g"]


def test_summary_gain_is_the_share_of_the_distance_to_the_floor():
    floors = FloorEstimator(pd.DataFrame([{**CELL, "cluster": 0, "tokens": 100, "correct": 90}]))
    tokens = pd.DataFrame(
        {
            **CELL,
            "word": f"b{index}",
            "split": "reserve",
            "target": True,
            "state": state,
            "outcome": "correct" if index < correct_count else "deleted",
        }
        for state, correct_count in {"released": 5, "trained": 8, "kept": 5}.items()
        for index in range(10)
    )
    reserve = summarize_finetuning(tokens, floors)["reserve"]
    expected = {"released": 0.5, "trained": 0.8, "kept": 0.5, "floor": 0.9, "change": 0.3, "gain": 0.75}
    assert {name: reserve[name] for name in expected} == pytest.approx(expected)
