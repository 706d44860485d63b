import pytest

from tailtune.errors import UserError
from tailtune.recognisers.owsm import OwsmRecognizer

SUPPORTED_VERSIONS = r"Python 3\.12 or 3\.13"


def test_unset_interpreter_error_names_supported_versions():
    with pytest.raises(UserError, match=SUPPORTED_VERSIONS):
        OwsmRecognizer("espnet/owsm_v3.1_ebf", None)


def test_missing_interpreter_error_names_supported_versions(tmp_path):
    with pytest.raises(UserError, match=SUPPORTED_VERSIONS):
        OwsmRecognizer("espnet/owsm_v3.1_ebf", tmp_path / "missing").load()
