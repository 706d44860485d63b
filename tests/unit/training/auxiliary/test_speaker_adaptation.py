"""The speaker adaptation transform, on latents that are simulated from a voice's prior."""

from dataclasses import dataclass

import pytest
import torch

from tailtune.compute import CPU_FP32
from tailtune.corpora.base import Utterance
from tailtune.errors import UserError
from tailtune.training.alignment import search_monotonic_alignment
from tailtune.training.auxiliary.speaker_adaptation import fit_speaker_adaptation
from tailtune.training.data import Example
from tailtune.training.targets import TrainingTarget

OPTIONS = {"excluded_width": 2, "realignments": 2, "ridge": 100, "shrinkage": 0.1}
FRAMES_PER_TOKEN = 3
TEXTS = [
    "some people walk along the river before the market opens",
    "a quick answer is not always the best one to give",
    "the children found their boots under the kitchen table",
    "most visitors come by train and leave before dark",
]


@dataclass
class InMemoryTargets:
    frames_by_id: dict

    def get(self, utterance, batch_index):
        return TrainingTarget(self.frames_by_id[utterance.id])


@pytest.fixture(scope="module")
def encoder(tiny_voice):
    return tiny_voice.prepare_synthesis(CPU_FP32)[0]


@pytest.fixture(scope="module")
def examples(tiny_voice):
    return [Example(Utterance(text, text), tiny_voice.front_end.encode(text)) for text in TEXTS]


@pytest.fixture(scope="module")
def targets(encoder, examples):
    """Return the prior's mean plus white noise, an offset for each speaker, and strong noise along two directions."""
    generator = torch.Generator().manual_seed(0)
    channel_count = encoder([examples[0].ids]).mean.shape[1]
    directions = torch.randn(2, channel_count, generator=generator)
    frames_by_id = {}
    for example in examples:
        mean = encoder([example.ids]).mean[: len(example.ids)].repeat_interleave(FRAMES_PER_TOKEN, 0)
        white_noise = 0.3 * torch.randn(mean.shape, generator=generator)
        directional_noise = 2 * torch.randn(len(mean), 2, generator=generator) @ directions
        offset = torch.randn(channel_count, generator=generator)
        frames_by_id[example.utterance.id] = mean + white_noise + directional_noise + offset
    return InMemoryTargets(frames_by_id)


def test_speaker_adaptation_recovers_the_true_alignment(encoder, examples, targets, tiny_voice):
    transform = fit_speaker_adaptation(encoder, examples, targets, [tiny_voice.front_end.vocabulary["m"]], **OPTIONS)
    example = examples[0]
    prior = encoder([example.ids])
    frames = targets.get(example.utterance, 0).frames
    expected = torch.arange(len(example.ids)).repeat_interleave(FRAMES_PER_TOKEN)
    unadapted = search_monotonic_alignment(prior, [frames])
    adapted = search_monotonic_alignment(transform.adapt_prior(prior), [transform.whiten(example.utterance, frames)])
    assert (unadapted == expected).float().mean() < 0.5
    assert (adapted == expected).float().mean() > 0.8


def test_speaker_adaptation_rejects_too_few_frames_outside_trained_rows(encoder, examples, targets, tiny_voice):
    all_ids = list(tiny_voice.front_end.vocabulary.values())
    with pytest.raises(UserError, match="too little speech for speaker adaptation: 0 frames"):
        fit_speaker_adaptation(encoder, examples, targets, all_ids, **OPTIONS)
