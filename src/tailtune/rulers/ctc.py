"""Greedy CTC decoding, and batching under which a clip's result does not depend on the other clips."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
from torch import Tensor

from tailtune.audio.batch import AudioBatch
from tailtune.corpora.audio import ASR_SAMPLE_RATE, resample
from tailtune.rulers.base import Heard

# A synthesized clip can start without any silence, unlike the training data of a speech encoder.
LEAD_IN_SAMPLES = ASR_SAMPLE_RATE // 10
_BUCKET_SAMPLES = ASR_SAMPLE_RATE // 10
_BATCH_SAMPLES = 16 * ASR_SAMPLE_RATE


def pad_clip(clip: np.ndarray) -> np.ndarray:
    """Prepend `LEAD_IN_SAMPLES` zeros to `clip`, [samples] at 16 kHz, and append zeros up to a multiple of 0.1 s.

    Padding changes the output of a speech encoder, so it depends only on the clip. Clips of equal padded length can
    then be batched without masks.
    """
    return np.pad(clip.astype(np.float32), (LEAD_IN_SAMPLES, _compute_right_padding(clip)))


def _compute_right_padding(clip: np.ndarray) -> int:
    return -len(clip) % _BUCKET_SAMPLES


def decode_greedy(logits: Tensor, blank_id: int, frame_seconds: float) -> list[tuple[int, float]]:
    """Decode a padded clip's `logits` [frames, labels] to (label id, seconds from the start of the unpadded clip)."""
    label_ids = logits.argmax(-1).cpu().numpy()
    previous_ids = np.r_[blank_id, label_ids[:-1]]
    emission_frames = np.flatnonzero((label_ids != blank_id) & (label_ids != previous_ids))
    times = np.round(emission_frames * frame_seconds - LEAD_IN_SAMPLES / ASR_SAMPLE_RATE, 2)
    return list(zip(label_ids[emission_frames].tolist(), times.tolist(), strict=True))


def recognize_by_length(audio: AudioBatch, recognize: Callable[[np.ndarray], Iterable[Heard]]) -> list[Heard]:
    """Return each clip's result. `recognize` receives equally long outputs of `pad_clip`, as [clips, samples]."""
    clips = [resample(clip, audio.sample_rate, ASR_SAMPLE_RATE) for clip in audio.to_clips()]
    indices_by_length = defaultdict(list)
    for index, clip in enumerate(clips):
        indices_by_length[LEAD_IN_SAMPLES + len(clip) + _compute_right_padding(clip)].append(index)
    results: dict[int, Heard] = {}
    for length, indices in indices_by_length.items():
        batch_count = min(len(indices), math.ceil(len(indices) * length / _BATCH_SAMPLES))
        for batch_indices in np.array_split(indices, batch_count):
            waveforms = np.stack([pad_clip(clips[index]) for index in batch_indices])
            results.update(zip(batch_indices, recognize(waveforms), strict=True))
    return [results[index] for index in range(len(clips))]
