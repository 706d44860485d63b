"""The names that `import tailtune` exposes."""

import inspect
import re
import subprocess
import sys
from annotationlib import Format, get_annotations

import pytest

import tailtune

LAZY_IMPORT_SCRIPT = """
import sys, tailtune
tailtune.Recipe(), tailtune.report
print("torch" in sys.modules)
print(all(getattr(tailtune, name) for name in tailtune.__all__), "torch" in sys.modules)
"""


@pytest.mark.slow
def test_package_imports_torch_only_when_needed():
    output = subprocess.check_output([sys.executable, "-c", LAZY_IMPORT_SCRIPT], text=True)
    assert output.split() == ["False", "True", "True"]


def test_every_path_parameter_is_annotated_to_accept_str():
    functions = filter(inspect.isfunction, (getattr(tailtune, name) for name in tailtune.__all__))
    for function in functions:
        for name, annotation in get_annotations(inspect.unwrap(function), format=Format.STRING).items():
            if name != "return" and "Path" in annotation:
                assert re.search(r"\bstr\b", annotation), f"{function.__name__}({name})"
