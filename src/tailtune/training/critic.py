"""The critic: a frozen phone recognizer whose CTC loss trains a VITS text encoder."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from tailtune.compute import Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE
from tailtune.errors import UserError
from tailtune.inference import copy_for_inference
from tailtune.rulers.base import Ruler
from tailtune.rulers.ctc import LEAD_IN_SAMPLES
from tailtune.rulers.encoders import WhisperEncoder
from tailtune.rulers.head import HeadRuler
from tailtune.storage.hub import DownloadDisabledError
from tailtune.text.g2p import phonemize_text
from tailtune.training.auxiliary.mel_decoder import LOG_MEL_SILENCE, load_or_fit_mel_decoder
from tailtune.training.context import TrainingContext
from tailtune.voices.vits.synthesis import Synthesizer, pad_with_mask
from tailtune.voices.vits.voice import VitsVoice


def load_critic(source: str, language: str, primary_ruler: Ruler | None) -> HeadRuler:
    """Load the phone recognizer that `recipe.critic` names, and validate its language and encoder.

    `primary_ruler` decides the gate and the main results, so it must not share the critic's encoder.
    """
    critic = HeadRuler(source)
    if critic.language != language:
        raise UserError(
            f"recipe.critic={source} recognizes {critic.language} only, and language is {language}. Fit one with "
            "`tailtune ruler fit --encoder openai/whisper-base`, or train without one: recipe.critic=null."
        )
    encoder_hash = critic.header["encoder_digest"]
    if isinstance(primary_ruler, HeadRuler) and primary_ruler.header["encoder_digest"] == encoder_hash:
        raise UserError(
            f"recipe.critic={source} and the ruler {primary_ruler.name} share an encoder, so rows that overfit that "
            "encoder would pass the gate. Put another ruler first, or set recipe.critic=null."
        )
    with suppress(DownloadDisabledError):
        if not isinstance(critic.encoder, WhisperEncoder):
            raise UserError(f"recipe.critic must be a head on a Whisper encoder, and {source} is not.")
    return critic


def validate_critic_support(context: TrainingContext) -> None:
    """Raise `UserError` if the run has a critic, and a voice or device count that cannot use one."""
    if context.critic and not isinstance(context.voice, VitsVoice):
        raise UserError(f"recipe.critic needs a VITS voice, and {context.voice.name} is not one.")
    if context.critic and context.trainer_settings.process_count > 1:
        raise UserError("recipe.critic runs on one device. Set trainer.devices=1.")


def encode_phone_labels(text: str, critic: HeadRuler) -> list[int]:
    """Return the critic's CTC label for each phone of `text`, or an empty list if it cannot emit one of them."""
    phones = phonemize_text(text, critic.header["language"]).phones
    return get_phone_labels(phones, critic) if critic.inventory.issuperset(phones) else []


def get_phone_labels(phones: Iterable[str], critic: HeadRuler) -> list[int]:
    """Return the CTC label of each of `phones` that the critic can emit. Label 0 is the blank."""
    return [critic.header["phones"].index(phone) + 1 for phone in phones if phone in critic.inventory]


@dataclass(frozen=True)
class FrozenRecognitionPath:
    """The frozen networks from the prior's mean to the critic's logits. None of them is a submodule or checkpointed."""

    synthesizer: Synthesizer
    mel_decoder: Any
    encoder: Any
    head: Any
    time_stretch: float  # the critic's spectrogram frames for each latent frame

    def compute_logits(self, latent: Tensor, mask: Tensor) -> Tensor:
        """Map latents [phrases, channels, frames] in the prior's space to logits [phrases, frames, labels]."""
        latent = self.synthesizer.flow(latent, mask, g=self.synthesizer.get_speaker_vector(), reverse=True) * mask
        mel = torch.where(mask > 0, self.mel_decoder(latent).float(), LOG_MEL_SILENCE)
        mel = F.interpolate(mel, scale_factor=self.time_stretch, mode="linear")
        mel = F.pad(mel, (LEAD_IN_SAMPLES // self.encoder.hop_length, 0), value=LOG_MEL_SILENCE)
        return self.head(self.encoder.encode_spectrogram(mel).float())

    def compute_ctc_loss(
        self,
        latents: Sequence[Tensor],
        labels: Sequence[Sequence[int]],
        gradient_norm: float,
        logit_offsets: Tensor | float = 0.0,
    ) -> Tensor:
        """Return the mean CTC loss per label of `latents`, each [frames, channels] in the prior's space.

        The norms of the latents' gradients have a heavy tail, so each is normalized to `gradient_norm`.
        `logit_offsets` is added to the logits, [phrases, frames, labels].
        """

        def normalize_gradient(gradient: Tensor) -> Tensor:
            return (gradient_norm * F.normalize(gradient.float().flatten(1))).view_as(gradient).to(gradient.dtype)

        batch, mask = pad_with_mask([latent.to(self.synthesizer.compute.dtype) for latent in latents])
        batch.register_hook(normalize_gradient)
        logits = self.compute_logits(batch, mask) + logit_offsets
        return F.ctc_loss(
            logits.log_softmax(-1).transpose(0, 1),
            torch.tensor([label for sequence in labels for label in sequence]),
            torch.full((len(labels),), logits.shape[1]),
            torch.tensor([len(sequence) for sequence in labels]),
            zero_infinity=True,
        )


def build_recognition_path(
    context: TrainingContext,
    sequences: Sequence[Sequence[int]],
    recorded_latents: Sequence[Tensor],
    decoder_steps: int,
    decoder_lr: float,
) -> FrozenRecognitionPath:
    """Fit the mel decoder on the voice's prior for the token id `sequences` and on `recorded_latents`."""
    voice = context.voice
    critic = context.critic
    compute = context.compute
    assert isinstance(voice, VitsVoice) and critic is not None and isinstance(critic.encoder, WhisperEncoder)
    encoder, synthesizer = voice.prepare_synthesis(compute)
    samples = synthesizer.sample_prior(encoder, sequences, range(len(sequences)), voice.sampling)
    latents = [*(sample.latent for sample in samples), *recorded_latents]
    decoder = load_or_fit_mel_decoder(context, latents, critic.encoder, decoder_steps, decoder_lr)
    return FrozenRecognitionPath(
        synthesizer,
        copy_for_inference(decoder, compute),
        copy_for_inference(critic.encoder, compute),
        copy_for_inference(critic.head, Compute(compute.device, torch.float32)),
        ASR_SAMPLE_RATE / critic.encoder.hop_length * voice.hop_length / voice.sample_rate,
    )
