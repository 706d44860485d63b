"""LoRA and module patterns, for VITS and F5-TTS."""

import numpy as np
import pytest
import torch
from lightning.pytorch.callbacks import LambdaCallback

import tailtune
from helpers import upstream
from helpers.commands import read_curves, read_kept_weights, read_summary, run_failing_command
from helpers.fakes import HashRuler
from tailtune.cli.main import main
from tailtune.compute import CPU_FP32


@pytest.fixture(params=[upstream.save_mms, upstream.save_f5], ids=["vits", "f5"])
def source_voice(request, tmp_path):
    (tmp_path / "source").mkdir()
    return tailtune.load_voice(**request.param(tmp_path / "source"))


@pytest.fixture
def train(source_voice, tiny_inputs, tmp_path):
    """Return a function that trains `source_voice` with the keywords as its recipe, and returns the result."""

    def run_training(callbacks=None, **recipe):
        return tailtune.train_e2(
            tailtune.Job(run_dir=str(tmp_path / "run"), cache_dir=tiny_inputs / "cache", trainer={"precision": "fp32"}),
            source_voice,
            [HashRuler()],
            tailtune.SelfSpoken(4, 2),
            tailtune.SecondSpelling(letters=["m"], counts=[4]),
            tailtune.Recipe(lr=0.01, updates=4, batch_size=2, **recipe),
            tailtune.Probe(selection_words=1, reserve_words=1, word_list=tiny_inputs / "words.txt"),
            callbacks=callbacks,
            logger=False,
        )

    return run_training


def compute_weight_changes(voice, source_voice):
    """Return the nonzero differences from the weights of `source_voice`, apart from the embedding."""
    before = source_voice.get_weights()
    after = voice.get_weights()
    names = [name for name in before if not name.startswith(voice.EMBEDDING + ".")]
    return {name: after[name] - before[name] for name in names if not torch.equal(after[name], before[name])}


def test_lora_export_has_low_rank_changes_and_reproduces_trained_audio(train, source_voice, tmp_path):
    line = tailtune.Line("some more", seed=3)
    trained_audio = []
    recorder = LambdaCallback(
        on_train_end=lambda _, module: trained_audio.append(module.voice.synthesize_batch([line], CPU_FP32))
    )
    result = train([recorder], name="lora", parameters=tailtune.LoRA(rank=2))
    tailtune.export_run(str(result.run_dir), str(tmp_path / "export"), force=True)
    exported = tailtune.load_voice(**{**source_voice.origin, "source": tmp_path / "export"})
    changes = compute_weight_changes(exported, source_voice)
    assert len(changes) > 2
    assert all("text_e" in name for name in changes)
    assert {int(torch.linalg.matrix_rank(change.flatten(1), rtol=1e-3)) for change in changes.values()} == {2}
    np.testing.assert_allclose(
        exported.synthesize_batch([line], CPU_FP32).waveforms, trained_audio[0].waveforms, atol=1e-4
    )


def test_scope_patterns_train_only_matching_modules(train, source_voice):
    if source_voice.EMBEDDING.startswith("text_encoder"):
        pattern = "*.ffn_layers.1"
        prefix = "text_encoder.encoder.ffn_layers.1."
    else:
        pattern = "*.0.ff"
        prefix = "transformer.transformer_blocks.0.ff."
    changes = compute_weight_changes(train(name="row_lr", scope=[pattern]).load_voice(), source_voice)
    assert changes.keys() == {name for name in source_voice.get_weights() if name.startswith(prefix)}
    assert changes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "losses"),
    [
        ("duration_predictor", ["kl", "duration"]),
        ("flow.flows.[01]", ["kl"]),
        ("waveform_decoder.conv_*", ["kl", "mel", "adversarial", "feature"]),
    ],
)
def test_scope_patterns_select_the_losses_that_reach_them(
    pattern, losses, tiny_commands, small_discriminator, tmp_path
):
    overrides = ["recipe=row_lr", f"recipe.scope=['{pattern}']", "recipe.updates=1", "recipe.discriminator_warmup=1"]
    main([*tiny_commands["e2_recordings"], *overrides, f"run_dir={tmp_path}"])
    assert read_summary(tmp_path)["trained"]["losses"] == losses
    assert {name.split(".")[0] for name in read_kept_weights(tmp_path)} == {"rows", pattern.split(".")[0]}
    assert np.isfinite(read_curves(tmp_path).loc[1, "loss"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["recipe=standard", "recipe.scope=[text_encoder.encodr.*]"], "Its modules include text_encoder.emb, text_enc"),
        (["recipe=standard", "recipe.scope=[flow]"], "needs recordings"),
        (["recipe=lora", "recipe.scope=[*.norm_layers_1]"], "LoRA finds no weight to train"),
        (["recipe=lora", "recipe.parameters.rank=0"], "recipe.parameters.rank is 0"),
    ],
)
def test_cli_rejects_scope_that_cannot_train(overrides, message, tiny_commands, tmp_path, capsys):
    assert message in run_failing_command([*tiny_commands["e2"], *overrides, f"run_dir={tmp_path}/run"], capsys)


@pytest.mark.slow
def test_lora_on_two_processes_matches_weights_of_one(tiny_commands, tmp_path):
    command = [*tiny_commands["e2"], "recipe=lora", "optimizer=sgd", "recipe.lr=1e-3", "trainer.gradient_clip_val=1"]
    for device_count in (1, 2):
        main([*command, f"trainer.devices={device_count}", f"run_dir={tmp_path}/{device_count}"])
    expected = read_kept_weights(tmp_path / "1")
    for name, weight in read_kept_weights(tmp_path / "2").items():
        np.testing.assert_allclose(weight, expected[name], atol=1e-5)
    assert "update     4" in (tmp_path / "2" / "run.log").read_text()
