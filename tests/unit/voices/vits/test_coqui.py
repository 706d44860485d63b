import shutil

import pytest
import torch

from helpers import upstream
from helpers.voice_checks import edit_json, write_macos_metadata
from tailtune.errors import UserError
from tailtune.voices.vits.coqui import load_coqui


@pytest.fixture(scope="module")
def source_directory(tmp_path_factory):
    return upstream.save_coqui(tmp_path_factory.mktemp("coqui"), ["ann", "bo"])["source"]


@pytest.fixture(scope="module")
def coqui_voice(source_directory):
    return load_coqui(source_directory, "bo")


@pytest.fixture
def model_directory(source_directory, tmp_path):
    """Return a copy of `source_directory` that a test may modify."""
    return shutil.copytree(source_directory, tmp_path / "voice")


def test_export_keeps_untrained_weights_bit_identical(coqui_voice, source_directory, tmp_path):
    export_path = coqui_voice.copy_with_rows({"m": torch.ones(32)}).export(tmp_path / "export")
    source_weights = torch.load(source_directory / "best_model.pth")["model"]
    exported_weights = torch.load(export_path)["model"]
    changed_names = [name for name, weight in source_weights.items() if not torch.equal(weight, exported_weights[name])]
    assert changed_names == ["text_encoder.emb.weight"]


def test_load_ignores_macos_metadata(coqui_voice, model_directory):
    write_macos_metadata(model_directory)
    assert load_coqui(model_directory, "bo").identity == coqui_voice.identity


def test_load_lists_speakers_if_none_is_selected(source_directory):
    with pytest.raises(UserError, match=r"2 speakers.*'ann', 'bo'"):
        load_coqui(source_directory)


def test_load_names_truncated_checkpoint(model_directory):
    path = model_directory / "best_model.pth"
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(UserError, match=r"best_model\.pth.*truncated"):
        load_coqui(model_directory, "bo")


@pytest.mark.parametrize(
    ("section", "overrides", "message"),
    [
        (None, {"use_phonemes": True, "phonemizer": "gruut"}, "phonemes of gruut"),
        (None, {"model": "xtts"}, "only VITS"),
        ("characters", {"characters_class": "os.system"}, "characters_class os.system"),
        ("characters", {"characters": "abc"}, "symbols for"),
        ("model_args", {"use_language_embedding": True}, "use_language_embedding"),
        ("model_args", {"dilation_rate_flow": 2}, "dilation_rate_flow=2, and only dilation_rate_flow=1"),
    ],
)
def test_load_rejects_unsupported_config(section, overrides, message, model_directory):
    with edit_json(model_directory / "config.json") as config:
        target = config[section] if section else config
        target.update(overrides)
    with pytest.raises(UserError, match=message):
        load_coqui(model_directory, "bo")
