"""The losses of VITS (Kim et al., 2021). They equal those of coqui's `train_step`."""

from typing import override

from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from TTS.tts.utils.helpers import segment

from tailtune.training.alignment import compute_duration_loss, compute_frame_kl
from tailtune.training.auxiliary.spectra import Spectra
from tailtune.training.context import TrainingContext
from tailtune.training.objectives.base import Objective
from tailtune.training.step import SEGMENT_FRAMES, VitsStep
from tailtune.training.targets import TargetProvider
from tailtune.voices.vits.voice import VitsVoice


class KLDivergence(Objective):
    """KL(posterior ‖ prior) per frame. No other VITS loss reaches the text encoder and its rows."""

    reaches = ("text_encoder", "flow", "posterior_encoder", "emb_g")

    @override
    def applies_to(self, context: TrainingContext) -> bool:
        return isinstance(context.voice, VitsVoice)

    @override
    def forward(self, step: VitsStep) -> Tensor:
        total = compute_frame_kl(step.prior, step.latents, step.alignment).sum() - step.posterior_log_scale
        return total / step.batch.frame_count


class Duration(Objective):
    """The duration predictor's loss on the aligned frame counts."""

    reaches = ("duration_predictor",)

    @override
    def applies_to(self, context: TrainingContext) -> bool:
        return context.trains_any(*self.reaches) and context.voice.parts["duration_posterior"] != "absent"

    @override
    def forward(self, step: VitsStep) -> Tensor:
        return compute_duration_loss(step.voice.network.duration_predictor, step.prior, step.alignment, step.speaker)


class _WaveformObjective(Objective):
    """A loss on the decoder's reconstruction of a segment of each recording."""

    needs_waveforms = True
    reaches = ("waveform_decoder", "posterior_encoder", "emb_g")

    @override
    def applies_to(self, context: TrainingContext) -> bool:
        return context.trains_any(*self.reaches)


class MelReconstruction(_WaveformObjective):
    """The L1 distance between log-mel spectrograms."""

    @override
    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        self.spectra = Spectra(context.voice.network.config.audio)

    @override
    def forward(self, step: VitsStep) -> Tensor:
        segments = step.segments
        mels = [self.spectra.compute_log_mel(waveform[None])[0].T for waveform in step.waveforms]
        padded_mels = pad_sequence(mels, batch_first=True).mT
        expected = segment(padded_mels, segments.start_frames, SEGMENT_FRAMES, pad_short=True)
        return F.l1_loss(self.spectra.compute_log_mel(segments.generated[:, 0]), expected)


class Adversarial(_WaveformObjective):
    """The generator's least-squares GAN loss."""

    needs_discriminator = True

    @override
    def forward(self, step: VitsStep) -> Tensor:
        return step.generator_losses["adversarial"]


class FeatureMatching(_WaveformObjective):
    """The L1 distance between the discriminator's activations for real and generated audio."""

    needs_discriminator = True

    @override
    def forward(self, step: VitsStep) -> Tensor:
        return step.generator_losses["feature"]
