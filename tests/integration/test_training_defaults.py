"""The default recipes, and the fallback for a voice with an unusable discriminator file."""

import shutil

import pytest
import torch
import yaml

from helpers.commands import read_summary
from tailtune.cli.main import main


@pytest.mark.parametrize(
    ("experiment", "recipe"),
    [("e4", ("repair", "whisper")), ("e4_mms", ("rows", None)), ("e4_lost_rows", ("rows", None))],
)
def test_e4_experiment_has_expected_default_recipe(experiment, recipe, capsys):
    main(["train", f"experiment={experiment}", "--cfg", "job"])
    config = yaml.safe_load(capsys.readouterr().out)["recipe"]
    assert (config["name"], config["critic"]) == recipe


@pytest.mark.slow
def test_e4_default_has_a_critic_unless_it_shares_the_rulers_encoder(tiny_commands, capsys):
    command = [argument for argument in tiny_commands["e4"] if not argument.startswith(("experiment", "ruler"))]
    main([*command, "experiment=e4", "dry_run=true"])
    assert "The ruler whisper would be the critic" in capsys.readouterr().out
    main([*command, "experiment=e4", "dry_run=true", "ruler=whisper"])
    assert "without a critic, because the shipped one shares its encoder" in capsys.readouterr().err


@pytest.mark.slow
def test_e4_rerun_keeps_the_recipe_of_the_existing_run(tiny_commands, tmp_path, capsys):
    command = [*tiny_commands["e4"], "experiment=e4", f"run_dir={tmp_path}"]
    main([*command, "recipe=rows"])
    main(command)
    assert "finished already" in capsys.readouterr().err


@pytest.mark.slow
def test_invalid_discriminator_file_is_replaced_by_a_pretrained_discriminator(
    tiny_commands, tiny_inputs, small_discriminator, tmp_path, capsys
):
    shutil.copytree(tiny_inputs / "voice", tmp_path / "voice")
    torch.save({"model": {"enc_p.emb.weight": torch.ones(3, 2)}}, tmp_path / "voice" / "D_100000.pth")
    recipe = ["recipe=row_lr", "recipe.scope=whole", "recipe.updates=1", "recipe.discriminator_warmup=1"]
    main([*tiny_commands["e2_recordings"], *recipe, f"voice.source={tmp_path}/voice", f"run_dir={tmp_path}/run"])
    assert "Pretraining a new one" in capsys.readouterr().err
    assert read_summary(tmp_path / "run")["voice_parts"]["discriminator"] == "fitted"
