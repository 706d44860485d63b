"""Objectives: the weighted loss terms of a recipe."""

from tailtune.training.objectives.base import Objective
from tailtune.training.objectives.ctc_guidance import CtcGuidance
from tailtune.training.objectives.distillation import DurationAnchor, EncoderDistillation
from tailtune.training.objectives.flow_matching import FlowMatching
from tailtune.training.objectives.speaker_adapted_kl import SpeakerAdaptedKL
from tailtune.training.objectives.text_only import PriorDistillation, RecognitionLoss
from tailtune.training.objectives.vits import Adversarial, Duration, FeatureMatching, KLDivergence, MelReconstruction

__all__ = [
    "Adversarial",
    "CtcGuidance",
    "Duration",
    "DurationAnchor",
    "EncoderDistillation",
    "FeatureMatching",
    "FlowMatching",
    "KLDivergence",
    "MelReconstruction",
    "Objective",
    "PriorDistillation",
    "RecognitionLoss",
    "SpeakerAdaptedKL",
]
