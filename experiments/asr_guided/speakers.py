"""A speaker distance by Resemblyzer's GE2E encoder (Wan et al., 2018), and its calibration on other speakers.

pip install --no-deps resemblyzer webrtcvad-wheels
python experiments/asr_guided/speakers.py SPEECH
"""

import os
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
from resemblyzer import VoiceEncoder, preprocess_wav

from tailtune import read_librispeech
from tailtune.corpora.audio import ASR_SAMPLE_RATE, read_audio
from tailtune.storage.files import write_json

CALIBRATION_PATH = Path(__file__).with_name("speaker_calibration.json")
CLIP_COUNT = 10  # per embedding
CLIP_SECONDS = 3  # the length of a synthesized test sentence; shorter clips give larger distances


@cache
def load_encoder() -> VoiceEncoder:
    """Return the encoder, whose weights are part of its package."""
    # They predate torch's zip format, so they load only as a pickle, which is as trusted as the package's code.
    os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"] = "1"
    try:
        return VoiceEncoder("cpu", verbose=False)
    finally:
        del os.environ["TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD"]


def embed_speaker(paths: Sequence[Path]) -> np.ndarray:
    """Return the unit-length mean embedding of the first `CLIP_SECONDS` of `CLIP_COUNT` audio files."""
    clips = [read_audio(path, ASR_SAMPLE_RATE)[: CLIP_SECONDS * ASR_SAMPLE_RATE] for path in paths[:CLIP_COUNT]]
    return load_encoder().embed_speaker([preprocess_wav(clip) for clip in clips])


def measure_distance(paths: Sequence[Path], other_paths: Sequence[Path]) -> float:
    """Return the cosine distance between two speakers' recordings of the same list of texts.

    The two embeddings use different texts, as in the calibration.
    """
    return float(1 - embed_speaker(paths) @ embed_speaker(other_paths[CLIP_COUNT:]))


def calibrate_distance(speech_directory: Path) -> dict[str, float]:
    """Measure the distances within and between the speakers of `train-clean-5`.

    The threshold is the 95th percentile of the distances within a speaker.
    """
    paths_by_speaker = defaultdict(list)
    for utterance in read_librispeech(speech_directory / "LibriSpeech/train-clean-5").utterances:
        paths_by_speaker[utterance.speaker].append(utterance.audio)
    embedding_pairs = [
        (embed_speaker(paths), embed_speaker(paths[CLIP_COUNT:]))
        for paths in paths_by_speaker.values()
        if len(paths) >= 2 * CLIP_COUNT
    ]
    within = [1 - first @ second for first, second in embedding_pairs]
    between = [1 - first @ second for (first, _), (_, second) in permutations(embedding_pairs, 2)]
    distances = {
        "within_median": np.median(within),
        "threshold": np.quantile(within, 0.95),
        "between_minimum": np.min(between),
        "between_median": np.median(between),
    }
    return {"speakers": len(embedding_pairs), **{name: round(float(value), 4) for name, value in distances.items()}}


if __name__ == "__main__":
    write_json(CALIBRATION_PATH, calibrate_distance(Path(sys.argv[1])))
