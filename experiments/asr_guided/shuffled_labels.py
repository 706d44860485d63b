"""A control objective whose labels carry no information about their texts."""

from typing import override

import numpy as np

from tailtune.training.context import TrainingContext
from tailtune.training.objectives import RecognitionLoss
from tailtune.training.targets import TargetProvider


class ShuffledLabelLoss(RecognitionLoss):
    """The critic's loss, with the phone labels permuted over the texts."""

    @override
    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        super().prepare(context, targets)
        labels = list(self.labels_by_text.values())
        permutation = np.random.default_rng(0).permutation(len(labels))
        self.labels_by_text = dict(zip(self.labels_by_text, (labels[index] for index in permutation), strict=True))
