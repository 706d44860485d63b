"""The naming rules, checked on the syntax trees of the source, the studies and the test helpers."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
VERBS = """
accumulate adapt add adjust advance align allocate allow anonymize append applies apply are assemble assert assign
attach attend audit bind bootstrap build call can catch check choose classify clean clear close collect compare compute
concatenate configure construct contains convert convolve copy count crash create decide decode define depends derive
describe disable discard download downmix edit emit encode escape estimate evaluate evict exclude execute expand explain
export extend extract fetch fill filter finalize find fit flatten fold fork format forward freeze gate generate get
group handle has hash hide hold implements index infer initialize insert is iterate join label launch list load locate
lock log lowercase make map mark match may measure merge migrate minimize move needs normalize omit open pack pad parse
pass patch perturb phonemize pivot plot pool predict prepare prepend pretrain preview print process put quote raise rank
read recognize record reduce regress relax remove render renumber replace report require resample rescore resolve
respell restore roll romanize round run sample save scale score search select serialize serve set setup shorten show
shuffle simplify simulate speak split stage start step stop store subtract sum summarize swap synthesize tabulate
teardown time train trains transcribe transfer translate transplant trim try unfold unfreeze unpack update upgrade use
uses validate verify walk whiten wrap write
"""
BANNED_WORDS = {"own", "folder", "wanted", "lacking", "place"}
RELEASED_NAMES = {"read_folder"}


@pytest.fixture(scope="module")
def nodes():
    paths = [path for name in ("src", "experiments", "tests/helpers") for path in (ROOT / name).rglob("*.py")]
    return [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]


def test_ninety_percent_of_functions_begin_with_a_verb(nodes):
    """Magic methods and properties are exempt. Lightning's hooks and the released protocols count against the share."""
    names = [
        node.name
        for node in nodes
        if isinstance(node, ast.FunctionDef)
        and not node.name.startswith("__")
        and not any("property" in ast.unparse(decorator) for decorator in node.decorator_list)
    ]
    verbs = set(VERBS.split())
    other_names = [name for name in names if name.lstrip("_").partition("_")[0] not in verbs]
    assert len(other_names) <= 0.1 * len(names), sorted(set(other_names))


def test_no_identifier_contains_a_banned_word(nodes):
    names = {getattr(node, field, None) for node in nodes for field in ("id", "arg", "attr", "name")} - {None}
    identifiers = {name for name in names if isinstance(name, str)} - RELEASED_NAMES
    assert [name for name in identifiers if not BANNED_WORDS.isdisjoint(name.lower().split("_"))] == []
