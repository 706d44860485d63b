"""PocketSphinx as the optional extra `words`."""

import importlib
import sys
from importlib.metadata import version

import pytest

import tailtune.recognisers
from tailtune.errors import UserError
from tailtune.recognisers.load import load_recognisers


@pytest.fixture
def missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)


def test_sphinx_identity_is_package_version():
    assert load_recognisers()["B"].identity == version("pocketsphinx")


@pytest.mark.usefixtures("missing_extra")
@pytest.mark.parametrize("role", "abc")
def test_missing_extra_error_names_extra_and_config_key(role):
    sources = {"a": "a.csv", "b": "b.csv", "c": "c.csv", role: "pocketsphinx"}
    with pytest.raises(UserError) as error:
        load_recognisers(**sources)
    error.match(rf"recognisers\.{role}=pocketsphinx needs the extra words.*pip install '\.\[words\]'")
    error.match(rf"set recognisers\.{role}, or watch\.recognisers\.{role}")


@pytest.mark.usefixtures("missing_extra")
def test_other_recognizers_neither_import_pocketsphinx_nor_query_its_version(monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda name: pytest.fail(f"the version of {name} was queried"))
    for module_name in ("load", "sphinx"):  # so that their top-level code runs again
        monkeypatch.delitem(sys.modules, f"tailtune.recognisers.{module_name}")
        monkeypatch.delattr(tailtune.recognisers, module_name)
    recognizers = importlib.import_module("tailtune.recognisers.load").load_recognisers(b="openai/whisper-tiny")
    assert recognizers["B"].name == "whisper-tiny"
