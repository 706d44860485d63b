"""Source hashes, as `describe_component` puts them into a run's identity."""

import importlib
import sys

import pytest

from tailtune.components import describe_component

SCRIPT = """
SCALE = 2

def get_offset():
    return 1

class Loss:
    def __init__(self, weight):
        self.weight = weight

    def forward(self, value):
        return SCALE * value + get_offset()

    def supports(self, scope):
        return scope in {"rows", "whole"}

for seed in range(4):
    pass
"""


def describe_script_class(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return describe_component(namespace["Loss"](weight=1), "loss")


@pytest.fixture
def describe_module_class(tmp_path, monkeypatch):
    """Yield a function that describes `my_loss.Loss` after rewriting a module that `my_loss` imports."""
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_loss.py").write_text("import numpy\nfrom my_constants import SCALE\nclass Loss: pass\n")

    def describe(imported_source):
        (tmp_path / "my_constants.py").write_text(imported_source)
        importlib.invalidate_caches()
        return describe_component({"_target_": "my_loss.Loss"}, "loss")

    yield describe
    del sys.modules["my_loss"], sys.modules["my_constants"]


@pytest.mark.parametrize(
    ("old", "new"), [("SCALE = 2", "SCALE = 3"), ("return 1", "return 0"), ("* value", "/ value"), ("whole", "flow")]
)
def test_hash_changes_with_code_that_a_script_class_uses(old, new):
    assert describe_script_class(SCRIPT.replace(old, new)) != describe_script_class(SCRIPT)


def test_hash_ignores_line_numbers_and_unrelated_script_code():
    edited_script = "\n\n" + SCRIPT.replace("range(4)", "range(8)")
    assert describe_script_class(edited_script) == describe_script_class(SCRIPT)


def test_hash_changes_with_imported_user_module(describe_module_class):
    assert describe_module_class("SCALE = 1") != describe_module_class("SCALE = 2")


def test_hash_ignores_comments_and_line_endings(describe_module_class):
    assert describe_module_class("SCALE = 1") == describe_module_class("SCALE = 1  # a comment\r\n")
