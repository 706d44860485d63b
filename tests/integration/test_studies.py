"""The scripts in experiments/ use tailtune as a user's code would. They are parsed, and never run."""

import ast
from functools import cache
from pathlib import Path

import pytest

from tailtune.tasks.plan import verify_plan

ROOT = Path(__file__).parents[2]
EXPERIMENTS = ROOT / "experiments"
SCRIPTS = sorted(EXPERIMENTS.rglob("*.py"))
PLANS = sorted(EXPERIMENTS.rglob("plan.yaml"))
MOCK_PACKAGES = {"mock", "pytest_mock"}
LIGHTNING_PACKAGES = {"lightning", "pytorch_lightning"}


def list_imports(tree):
    """Return (local name, dotted name) for each import, including those inside functions."""
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imports += [(alias.asname or alias.name, f"{node.module}.{alias.name}") for alias in node.names]
        elif isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                imports += [(alias.asname, alias.name), *([] if alias.asname else [(package, package)])]
    return imports


def list_referenced_names(tree):
    """Return the dotted names that are imported, or reached as attributes of an imported name."""
    imports = list_imports(tree)
    aliases = dict(imports)
    names = {name for _, name in imports}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            root, _, attributes = ast.unparse(node).partition(".")
            if root in aliases:
                names.add(f"{aliases[root]}.{attributes}")
    return names


@cache
def list_top_level_names(path):
    names = set()
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names.update(alias.asname or alias.name for alias in node.names)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.TypeAlias):
            variables = (child for child in ast.walk(node) if isinstance(child, ast.Name))
            names.update(variable.id for variable in variables if isinstance(variable.ctx, ast.Store))
    return names


def is_defined(dotted_name):
    """Return whether src/ has the module and its top-level name. The lazy top-level API is read from its stub."""
    path = ROOT / "src"
    for part in dotted_name.split("."):
        if (path / part / "__init__.py").is_file() or (path / f"{part}.py").is_file():
            path /= part
            continue
        sources = path.glob("__init__.py*") if path.is_dir() else [path.with_suffix(".py")]
        return any(part in list_top_level_names(source) for source in sources)
    return True


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def find_violations(source):
    """Return (rule, name) for each violation in `source`."""
    tree = ast.parse(source)
    violations = set()
    for name in list_referenced_names(tree):
        parts = name.split(".")
        if not MOCK_PACKAGES.isdisjoint(parts[:2]):
            violations.add(("mock", name))
        elif parts[0] in LIGHTNING_PACKAGES and parts[-1] == "Trainer":
            if name in list_constructed_names(tree):
                violations.add(("trainer", name))
        elif parts[0] == "tailtune" and any(map(is_private, parts)):
            violations.add(("private", name))
        elif parts[0] == "tailtune" and not is_defined(name):
            violations.add(("undefined", name))
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and is_private(node.attr) and ast.unparse(node.value) != "self":
            violations.add(("private", ast.unparse(node)))
    return sorted(violations)


def list_constructed_names(tree):
    """Return the dotted name of each imported callable that is called or subclassed."""
    aliases = dict(list_imports(tree))
    expressions = [node.func for node in ast.walk(tree) if isinstance(node, ast.Call)]
    expressions += [base for node in ast.walk(tree) if isinstance(node, ast.ClassDef) for base in node.bases]
    split_names = (ast.unparse(expression).split(".") for expression in expressions)
    return {".".join([aliases[root], *attributes]) for root, *attributes in split_names if root in aliases}


def get_test_id(path):
    return path.relative_to(EXPERIMENTS).as_posix()


def test_studies_are_found():
    assert EXPERIMENTS / "repair/variants.py" in SCRIPTS
    assert EXPERIMENTS / "e2/recordings/plan.yaml" in PLANS


@pytest.mark.parametrize("script", SCRIPTS, ids=get_test_id)
def test_study_uses_no_mock_trainer_private_or_undefined_name(script):
    assert find_violations(script.read_bytes()) == []


@pytest.mark.parametrize("plan", PLANS, ids=get_test_id)
def test_study_matches_its_frozen_plan(plan):
    entry, _ = verify_plan(plan)
    assert "run.py" in entry["files"]


@pytest.mark.parametrize(
    ("source", "expected_rule"),
    [
        ("from unittest.mock import patch", "mock"),
        ("from unittest import mock as fake", "mock"),
        ("def main():\n    import mock", "mock"),
        ("import lightning\nlightning.Trainer().fit(module)", "trainer"),
        ("import lightning.pytorch\nlightning.pytorch.Trainer()", "trainer"),
        ("import lightning.pytorch as pl\npl.Trainer()", "trainer"),
        ("from lightning import Trainer as Loop\nLoop()", "trainer"),
        ("from lightning import Trainer\nclass Loop(Trainer): ...", "trainer"),
        ("from tailtune.settings import _NAMED_SCOPES", "private"),
        ("from tailtune import settings\nsettings._NAMED_SCOPES = ()", "private"),
        ("critic._decoder = decode", "private"),
        ("from tailtune import no_such_name", "undefined"),
        ("from tailtune.settings import NoSuchName", "undefined"),
        ("from tailtune.no_such_module import Job", "undefined"),
        ("import tailtune.training.no_such_module", "undefined"),
        ("import tailtune\ntailtune.no_such_name()", "undefined"),
    ],
)
def test_checker_reports_violation(source, expected_rule):
    assert {rule for rule, _ in find_violations(source)} == {expected_rule}


@pytest.mark.parametrize(
    "source",
    [
        "from tailtune import Recipe\nRecipe.get_defaults('rows')",
        "from tailtune.training.objectives import CtcGuidance",
        "from tailtune.corpora.audio import ASR_SAMPLE_RATE",
        "from tailtune.settings import TrainerConfig as Trainer\nTrainer()",
        "from lightning import Trainer\ndef on_train_start(trainer: Trainer): ...",
        "self._cache = super().__init__()",
    ],
)
def test_checker_accepts_public_usage(source):
    assert find_violations(source) == []
