"""The baseline: coqui's `train_step` and `inference`, and transformers' encoder, on the weights that tailtune uses."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from TTS.tts.layers.losses import VitsDiscriminatorLoss, VitsGeneratorLoss
from TTS.tts.models.vits import Vits

from tailtune.compute import Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE, resample
from tailtune.rulers.head import HeadRuler, decode_phones
from tailtune.voices.vits.voice import VitsVoice

type StockBatch = dict[str, Tensor | None]

POSTERIOR_LAYER_COUNT = 16  # as in every released VITS


def step_optimizer(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    """Backpropagate `loss` into cleared gradients, and update the parameters."""
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def _build_model(voice: VitsVoice, device: torch.device) -> Vits:
    """Build coqui's complete VITS with the weights of `voice`. Only its embedding table is trainable.

    The posterior encoder and discriminator, which the voice's file omits, have random weights and the same cost.
    """
    config = copy.deepcopy(voice.network.config)
    config.model_args.init_discriminator = True
    config.model_args.num_layers_posterior_encoder = POSTERIOR_LAYER_COUNT
    model = Vits(config).requires_grad_(False)
    model.text_encoder.emb = nn.Embedding.from_pretrained(voice.table.clone(), freeze=False)
    model.to(device)
    for name, weight in voice.network.state_dict().items():
        if ".emb." in name:
            continue
        module_name, _, parameter_name = name.rpartition(".")
        module = model.get_submodule(module_name)
        weight = weight.to(device, copy=True)
        has_weight_norm = nn.utils.parametrize.is_parametrized(module, parameter_name)
        setattr(module, parameter_name, weight if has_weight_norm else nn.Parameter(weight, requires_grad=False))
    return model


class StockBaseline:
    """Training and probing by stock library calls: in fp32 and train mode, or if `is_tuned` as `compute` in eval mode.

    Eval mode disables dropout.
    """

    def __init__(self, voice: VitsVoice, ruler: HeadRuler, compute: Compute, *, is_tuned: bool) -> None:
        self.compute = compute if is_tuned else replace(compute, dtype=torch.float32)
        self.ruler = ruler
        self.is_tuned = is_tuned
        self.model = _build_model(voice, compute.device)
        self.criteria = [VitsDiscriminatorLoss(self.model.config), VitsGeneratorLoss(self.model.config)]
        embedding_parameters = self.model.text_encoder.emb.parameters()
        self.row_optimizer = torch.optim.AdamW(embedding_parameters, lr=1e-2, betas=(0.8, 0.99), eps=1e-9)
        self.encoder = transformers.Wav2Vec2Model.from_pretrained(ruler.header["encoder"]).eval()
        self.encoder.to(compute.device, self.compute.dtype)
        self.head = copy.deepcopy(ruler.head).to(compute.device)
        self.extractor = transformers.AutoFeatureExtractor.from_pretrained(ruler.header["encoder"])

    def build_batch(self, sequences: Sequence[list[int]], clips: Sequence[np.ndarray]) -> StockBatch:
        """Pad token ids and waveforms into a batch, and compute its spectrograms so that they are not timed."""
        waveform = pad_sequence(list(map(torch.from_numpy, clips)), batch_first=True)[:, None]
        batch = {
            "waveform": waveform,
            "waveform_rel_lens": torch.tensor(list(map(len, clips))) / waveform.shape[-1],
            "tokens": pad_sequence(list(map(torch.tensor, sequences)), batch_first=True),
            "token_lens": torch.tensor(list(map(len, sequences))),
        }
        device_batch = {name: tensor.to(self.compute.device) for name, tensor in batch.items()}
        return {
            **self.model.format_batch_on_device(device_batch),
            **dict.fromkeys(["d_vectors", "speaker_ids", "language_ids"]),
        }

    def run_row_step(self, batch: StockBatch) -> None:
        """Update the embedding table alone."""
        self.model.train(not self.is_tuned)
        with self.compute.autocast():
            self.model.train_step(batch, self.criteria[0], 0)  # the discriminator is frozen, so it has no backward pass
            _, losses = self.model.train_step(batch, self.criteria[1], 1)
        step_optimizer(self.row_optimizer, losses["loss"])

    def unfreeze_all_weights(self) -> None:
        """Make every weight trainable, and create the optimizers that `run_full_step` needs."""
        self.model.requires_grad_(True)
        self.optimizers = self.model.get_optimizer()

    def run_full_step(self, batch: StockBatch) -> None:
        """Update the discriminator, and then the generator."""
        self.model.train(not self.is_tuned)
        for index, (criterion, optimizer) in enumerate(zip(self.criteria, self.optimizers, strict=True)):
            with self.compute.autocast():
                _, losses = self.model.train_step(batch, criterion, index)
            step_optimizer(optimizer, losses["loss"])

    @torch.inference_mode()
    def run_probe(self, sequences: Sequence[list[int]]) -> None:
        """Synthesize each sequence of token ids and recognize its phones, one clip at a time."""
        self.model.eval()
        for ids in sequences:
            with self.compute.autocast():
                audio = self.model.inference(torch.tensor([ids], device=self.compute.device))["model_outputs"][0, 0]
            audio = resample(audio.float().cpu().numpy(), self.model.config.audio.sample_rate, ASR_SAMPLE_RATE)
            inputs = self.extractor(audio, sampling_rate=ASR_SAMPLE_RATE, return_tensors="pt").input_values
            inputs = inputs.to(self.compute.device, self.compute.dtype)
            hidden_states = self.encoder(inputs, output_hidden_states=True).hidden_states
            features = torch.cat([hidden_states[layer] for layer in self.ruler.header["layers"]], dim=-1)
            decode_phones(self.head(features.float())[0], self.ruler.header["phones"])
