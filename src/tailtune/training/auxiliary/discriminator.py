"""VITS's discriminator, and its losses."""

import torch
from torch import Tensor, nn
from TTS.tts.layers.losses import VitsDiscriminatorLoss, feature_loss, generator_loss
from TTS.tts.layers.vits.discriminator import VitsDiscriminator

from tailtune.compute import fork_seeded_rng
from tailtune.inference import fold_weight_norm


class Discriminator(nn.Module):
    """coqui's multi-period discriminator with the least-squares GAN losses. Waveforms are [clips, 1, samples]."""

    def __init__(self) -> None:
        super().__init__()
        with fork_seeded_rng(0):
            self.nets = VitsDiscriminator().nets
        fold_weight_norm(self)
        self.nets.to(memory_format=torch.channels_last)

    def compute_loss(self, real: Tensor, generated: Tensor) -> Tensor:
        """Return the discriminator's loss. No gradient reaches `generated`."""
        scores = [net(torch.cat([real, generated.detach()]))[0].chunk(2) for net in self.nets]
        return VitsDiscriminatorLoss.discriminator_loss(*zip(*scores, strict=True))[0]

    def compute_generator_losses(self, real: Tensor, generated: Tensor) -> dict[str, Tensor]:
        """Return the generator's `adversarial` and `feature` losses.

        Only `generated` receives a gradient, since that of the discriminator's weights would be discarded.
        """
        with torch.no_grad():
            expected_features = [net(real)[1] for net in self.nets]
        self.requires_grad_(False)
        scores, features = zip(*(net(generated) for net in self.nets), strict=True)
        self.requires_grad_(True)
        return {"adversarial": generator_loss(scores)[0], "feature": feature_loss(expected_features, features)}
