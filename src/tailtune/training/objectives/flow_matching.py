"""The loss of F5-TTS."""

from typing import override

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from tailtune.training.context import TrainingContext
from tailtune.training.objectives.base import Objective
from tailtune.training.step import TrainingStep
from tailtune.voices.f5.voice import F5Voice


class FlowMatching(Objective):
    """The squared error of the flow from noise to a masked span of each mel spectrogram.

    One batch in five drops the text, for classifier-free guidance, and so gives the rows no gradient.
    """

    reaches = ("transformer",)

    @override
    def applies_to(self, context: TrainingContext) -> bool:
        return isinstance(context.voice, F5Voice)

    @override
    def forward(self, step: TrainingStep) -> Tensor:
        assert isinstance(step.voice, F5Voice)
        device = step.compute.device
        ids = pad_sequence(list(map(torch.tensor, step.ids)), batch_first=True) - 1
        lengths = torch.tensor(list(map(len, step.targets)))
        for layer in step.voice.network.modules():
            if isinstance(layer, nn.Dropout):
                layer.train()
                layer.p = step.dropout
        with step.voice.use_seeded_network(step.compute, step.seed) as network:
            loss, *_ = network(pad_sequence(step.targets, batch_first=True), ids.to(device), lens=lengths.to(device))
        return loss * int(lengths.sum()) / step.batch.frame_count
