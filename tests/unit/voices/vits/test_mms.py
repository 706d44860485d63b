import shutil

import pytest

from helpers.voice_checks import edit_json, write_macos_metadata
from tailtune.errors import UserError
from tailtune.voices.vits.mms import _resolve_source, load_mms


@pytest.fixture
def model_directory(tiny_inputs, tmp_path):
    return shutil.copytree(tiny_inputs / "voice", tmp_path / "voice")


@pytest.mark.parametrize(
    ("source", "mms_code"), [("hi", "hin"), ("en-us", "eng"), ("ur", "urd-script_arabic"), ("yor", "yor")]
)
def test_language_code_resolves_to_mms_repository(source, mms_code):
    assert _resolve_source(source) == f"facebook/mms-tts-{mms_code}"


def test_load_ignores_macos_metadata(model_directory, tiny_voice):
    write_macos_metadata(model_directory)
    assert load_mms(model_directory).identity == tiny_voice.identity


def test_load_rejects_unsupported_activation(model_directory):
    with edit_json(model_directory / "config.json") as config:
        config["hidden_act"] = "gelu"
    with pytest.raises(UserError, match="hidden_act=gelu, and only hidden_act=relu"):
        load_mms(model_directory)
