"""The packed KL objective against coqui's training step."""

import copy

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence
from TTS.tts.layers.losses import VitsDiscriminatorLoss, VitsGeneratorLoss
from TTS.tts.models.vits import Vits

from helpers.modules import build_module, wrap_ids
from tailtune.compute import CPU_FP32
from tailtune.probing.scoring import Scorer
from tailtune.settings import Recipe
from tailtune.storage.cache import Cache
from tailtune.training.data import Batch
from tailtune.training.targets import TrainingTarget

FRAME_COUNTS = [120, 70]


def build_coqui_model(voice):
    """Return coqui's `Vits` with the text encoder and flow of `voice`, and a trainable embedding table."""
    config = copy.deepcopy(voice.network.config)
    config.model_args.init_discriminator = True
    config.model_args.periods_multi_period_discriminator = [2]
    model = Vits(config)
    model.text_encoder = copy.deepcopy(voice.network.text_encoder)
    model.text_encoder.emb = torch.nn.Embedding.from_pretrained(voice.table.clone(), freeze=False)
    model.flow = copy.deepcopy(voice.network.flow)
    return model.eval()


def run_coqui_step(model, sequences, hop_length):
    """Backpropagate the whole generator loss on noise. Return the KL loss, and the targets that the step sampled."""
    waveform = 0.1 * torch.randn(len(sequences), 1, max(FRAME_COUNTS) * hop_length)
    relative_lengths = torch.tensor(FRAME_COUNTS) / max(FRAME_COUNTS)
    batch = model.format_batch_on_device({"waveform": waveform, "waveform_rel_lens": relative_lengths})
    batch["tokens"] = pad_sequence(list(map(torch.tensor, sequences)), batch_first=True)
    batch["token_lens"] = torch.tensor(list(map(len, sequences)))
    batch |= dict.fromkeys(["d_vectors", "speaker_ids", "language_ids"])
    model.train_step(batch, VitsDiscriminatorLoss(model.config), 0)
    outputs, losses = model.train_step(batch, VitsGeneratorLoss(model.config), 1)
    losses["loss"].backward()
    samples = zip(outputs["z_p"].detach(), outputs["logs_q"].detach(), batch["spec_lens"].tolist(), strict=True)
    targets = [
        TrainingTarget(latent.T[:length], float(log_scale[:, :length].sum())) for latent, log_scale, length in samples
    ]
    return losses["loss_kl"].item(), targets


@pytest.mark.slow
def test_row_gradient_matches_coqui_train_step(voice, tmp_path):
    torch.manual_seed(0)
    model = build_coqui_model(voice)
    sequences = [voice.front_end.encode(text) for text in ("Many fine people came.", "Some more.")]
    expected_loss, targets = run_coqui_step(model, sequences, voice.hop_length)
    expected_gradient = model.text_encoder.emb.weight.grad[[voice.front_end.vocabulary[symbol] for symbol in "mf"]]

    module = build_module(copy.deepcopy(voice), ["m", "f"], Recipe(), Scorer([], "en-us", CPU_FP32, Cache(tmp_path)))
    frame_count = sum(len(target.frames) for target in targets)
    with module.start_step(Batch(wrap_ids(sequences), targets, frame_count, [True, True])) as step:
        (loss,) = module.compute_losses(step, module.objectives).values()
    loss.backward()
    assert loss.item() == pytest.approx(expected_loss, rel=1e-5)
    assert (module.rows.grad - expected_gradient).norm() / expected_gradient.norm() < 1e-4
