"""Training all of a VITS voice (`recipe.scope=whole`), compared with the upstream implementations."""

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from TTS.tts.layers.losses import VitsDiscriminatorLoss, VitsGeneratorLoss

from helpers import upstream
from helpers.commands import read_curves, read_summary
from helpers.modules import build_module, wrap_ids
from tailtune.cli.main import main
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.probing.scoring import Scorer
from tailtune.settings import Probe, Recipe, SecondSpelling
from tailtune.storage.cache import Cache
from tailtune.storage.run_directory import RunDirectory
from tailtune.training.auxiliary.discriminator import Discriminator
from tailtune.training.auxiliary.posterior import ReleasedPosterior
from tailtune.training.data import Batch
from tailtune.training.targets import TrainingTarget
from tailtune.voices.load import load_voice
from tailtune.voices.vits.state_dict_mapping import ORIGINAL, StateDictMapper

WHOLE_SCOPE = {"name": "row_lr", "scope": "whole", "lr": 1e-4}
COQUI_LOSS_NAMES = {
    "kl": "loss_kl",
    "duration": "loss_duration",
    "mel": "loss_mel",
    "adversarial": "loss_gen",
    "feature": "loss_feat",
}
FRAME_COUNTS = (70, 25)  # the second recording is shorter than a segment


def build_coqui_batch(model, ids, waveforms, is_multi_speaker):
    """Return the input of coqui's `train_step`. Spectrograms are computed for each recording before padding."""
    items = [
        model.format_batch_on_device({"waveform": waveform.view(1, 1, -1), "waveform_rel_lens": torch.ones(1)})
        for waveform in waveforms
    ]
    features = {
        name: pad_sequence([item[name][0].T for item in items], batch_first=True).mT
        for name in ("spec", "mel", "waveform")
    }
    return {
        **features,
        "tokens": pad_sequence(list(map(torch.tensor, ids)), batch_first=True),
        "token_lens": torch.tensor(list(map(len, ids))),
        "spec_lens": torch.tensor(FRAME_COUNTS),
        "speaker_ids": torch.tensor([1, 1]) if is_multi_speaker else None,
        "d_vectors": None,
        "language_ids": None,
    }


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{"speakers": ["ann", "bo"]}, {"use_sdp": False}], ids=["multi_speaker", "deterministic_durations"]
)
def test_losses_and_gradients_match_coqui_train_step(settings, tmp_path):
    voice = load_voice(**upstream.save_coqui(tmp_path, init_discriminator=True, **settings))
    coqui_model = upstream.load_stock_coqui(tmp_path / "best_model.pth")
    ids = [voice.front_end.encode(text) for text in ("Many fine people came.", "Some.")]
    waveforms = [0.1 * torch.randn(frame_count, 256) for frame_count in FRAME_COUNTS]
    scorer = Scorer([], "en-us", CPU_FP32, Cache(tmp_path / "cache"))
    networks = {"posterior": ReleasedPosterior(voice), "discriminator": Discriminator()}
    module = build_module(voice, ["m"], Recipe(**WHOLE_SCOPE), scorer, **networks)
    module.discriminator.load_state_dict(voice.discriminator())
    batch = Batch(wrap_ids(ids), list(map(TrainingTarget, waveforms)), sum(FRAME_COUNTS), [True])
    with module.start_step(batch) as step:
        losses = module.compute_losses(step, module.objectives)
        discriminator_loss = step.compute_discriminator_loss()
    sum(losses.values()).backward()

    coqui_batch = build_coqui_batch(coqui_model, ids, waveforms, "speakers" in settings)
    torch.manual_seed(step.seed)
    _, coqui_discriminator_losses = coqui_model.train_step(coqui_batch, VitsDiscriminatorLoss(coqui_model.config), 0)
    _, coqui_losses = coqui_model.train_step(coqui_batch, VitsGeneratorLoss(coqui_model.config), 1)
    coqui_losses["loss"].backward()

    assert list(losses) == list(COQUI_LOSS_NAMES)
    for name, coqui_name in COQUI_LOSS_NAMES.items():
        assert losses[name].item() == pytest.approx(coqui_losses[coqui_name].item(), rel=1e-4), name
    assert discriminator_loss.item() == pytest.approx(coqui_discriminator_losses["loss"].item(), rel=1e-4)
    assert all(weight.grad is None for weight in module.discriminator.parameters())
    for name in ("text_encoder.proj", "posterior_encoder.pre", "flow.flows.0.pre", "duration_predictor.proj"):
        actual = voice.network.get_parameter(f"{name}.weight").grad
        expected = coqui_model.get_parameter(f"{name}.weight").grad
        assert (actual - expected).norm() / expected.norm() < 1e-3, name


@pytest.mark.slow
@torch.no_grad()
def test_discriminator_with_original_vits_weights_matches_original_loss():
    from piper_tts.train.vits.models import MultiPeriodDiscriminator

    original = MultiPeriodDiscriminator()
    discriminator = Discriminator()
    discriminator.load_state_dict(StateDictMapper(original.state_dict(), ORIGINAL).get_weights())
    real, generated = torch.randn(2, 1, 1, 2048)
    real_scores, generated_scores, *_ = original(real, generated)
    expected = sum((1 - scores).square().mean() for scores in real_scores)
    expected += sum(scores.square().mean() for scores in generated_scores)
    assert discriminator.compute_loss(real, generated).item() == pytest.approx(expected.item(), rel=1e-5)


def test_whole_scope_rejects_corpus_without_recordings(run_tiny_e2, tmp_path):
    with pytest.raises(UserError, match="needs recordings"):
        run_tiny_e2(tmp_path, recipe=Recipe(**WHOLE_SCOPE))


@pytest.mark.slow
def test_whole_scope_fits_networks_that_the_voice_lacks(run_small_e2, recordings, small_discriminator, tmp_path):
    auxiliary = {"posterior_sentences": 18, "posterior_steps": 10}
    summary = run_small_e2(
        tmp_path,
        corpus=recordings,
        intervention=SecondSpelling(letters=["m"], counts=[6]),
        recipe=Recipe(**WHOLE_SCOPE, updates=2, batch_size=2, discriminator_warmup=1, auxiliary=auxiliary),
        probe=Probe(selection_words=1, reserve_words=1),
    )
    assert summary["voice_parts"]["posterior_encoder"] == "fitted"
    assert summary["voice_parts"]["discriminator"] == "fitted"
    assert summary["voice_parts"]["duration_posterior"] == "absent"
    assert summary["trained"]["losses"] == ["kl", "anchor", "mel", "adversarial", "feature"]
    module_names = {name.split(".")[0] for name in summary["trained"]["modules"]}
    assert module_names == {"rows", "text_encoder", "flow", "waveform_decoder", "posterior", "discriminator"}
    # The steps of the two optimizers count as one update.
    assert list(read_curves(tmp_path)["loss"].dropna().index) == [1, 2]
    assert set(RunDirectory(tmp_path).read_tokens()["update"]) == {0, 2}


@pytest.mark.slow
def test_whole_scope_on_two_processes_matches_losses_of_one(tiny_commands, small_discriminator, tmp_path):
    command = [*tiny_commands["e2_recordings"], "recipe=row_lr", "recipe.scope=whole", "recipe.updates=2"]
    command += ["recipe.discriminator_warmup=1", "intervention.counts=[6]"]
    losses = {}
    for device_count in (1, 2):
        run_directory = tmp_path / str(device_count)
        main([*command, f"trainer.devices={device_count}", f"run_dir={run_directory}"])
        assert read_summary(run_directory)["rows"]["m"]["displacement"] > 0
        losses[device_count] = read_curves(run_directory).loc[1:, ["loss_kl", "loss_discriminator"]]
    np.testing.assert_allclose(losses[1], losses[2], rtol=0.1)
