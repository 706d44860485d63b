"""The choice between trained and averaged weights of an F5-TTS checkpoint, and the install command of its extra."""

import re
from pathlib import Path

import pytest
import torch
import yaml
from safetensors.torch import load_file

from helpers import upstream
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.errors import UserError
from tailtune.settings import Recipe
from tailtune.voices.load import load_run, load_voice

ROOT = Path(__file__).parents[2]
BIAS_KEY = "transformer.proj_out.bias"


@pytest.fixture
def load_options(tmp_path):
    """Save a training checkpoint in which `BIAS_KEY` is 0 among the averaged weights and 1 among the trained ones."""
    (tmp_path / "source").mkdir()
    load_options = upstream.save_f5(tmp_path / "source")
    averaged = load_file(tmp_path / "source" / "model.safetensors")
    averaged[f"ema_model.{BIAS_KEY}"] = torch.zeros(100)
    trained = {name.removeprefix("ema_model."): weight for name, weight in averaged.items()} | {
        BIAS_KEY: torch.ones(100)
    }
    checkpoint_path = tmp_path / "source" / "model_last.pt"
    torch.save({"model_state_dict": trained, "ema_model_state_dict": averaged, "update": 3}, checkpoint_path)
    return {**load_options, "source": checkpoint_path}


def get_mean_bias(voice):
    return voice.get_weights()[BIAS_KEY].mean().item()


def test_preset_loads_trained_weights(load_options):
    preset = yaml.safe_load((ROOT / "conf" / "voice" / "f5.yaml").read_text())
    del preset["_target_"]
    voice = load_voice(**{**preset, **load_options})
    assert get_mean_bias(voice) == 1
    assert voice.parts["weights"] == "trained"


def test_weights_setting_changes_identity_only_for_trained_weights(load_options):
    averaged = load_voice(**load_options, weights="averaged")
    trained = load_voice(**load_options, weights="trained")
    unset = load_voice(**load_options, weights=None)
    assert [get_mean_bias(voice) for voice in (averaged, trained, unset)] == [0, 1, 0]
    assert unset.identity == averaged.identity != trained.identity


def test_auto_falls_back_to_averaged_weights(load_options):
    load_options["source"] = load_options["source"].with_name("model.safetensors")
    assert load_voice(**load_options, weights="auto").parts["weights"] == "averaged"


def test_load_rejects_absent_variant(load_options):
    load_options["source"] = load_options["source"].with_name("model.safetensors")
    with pytest.raises(UserError, match="has only averaged weights"):
        load_voice(**load_options, weights="trained")


@pytest.mark.parametrize(
    ("setting", "expected_variant", "expected_bias"), [({}, "averaged", 0), ({"weights": "auto"}, "trained", 1)]
)
def test_run_records_and_reloads_its_weights(
    setting, expected_variant, expected_bias, load_options, run_tiny_e2, tiny_inputs, tmp_path
):
    summary = run_tiny_e2(
        tmp_path / "run",
        voice=load_voice(**load_options, **setting),
        corpus=read_ljspeech(tiny_inputs / "corpus"),
        recipe=Recipe(updates=1, batch_size=2),
    )
    assert summary["voice_parts"]["weights"] == expected_variant
    assert get_mean_bias(load_run(tmp_path / "run")) == expected_bias


def test_no_file_installs_project_by_name():
    paths = [path for pattern in ("*.md", "docs/*.md", "conf/**/*.yaml", "src/**/*.py") for path in ROOT.glob(pattern)]
    install_command = re.compile(r"tailtune\[|install\W+tailtune")
    assert len(paths) > 100
    assert [path.name for path in paths if install_command.search(path.read_text(encoding="utf-8"))] == []
