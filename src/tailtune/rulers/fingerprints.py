"""Fingerprints that identify a recording after re-encoding, resampling, a gain change or padding with silence.

A fingerprint is 40 hexadecimal digits: a 32-bit hash of the transcript's words, then a 128-bit perceptual audio hash.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from tailtune.corpora.audio import ASR_SAMPLE_RATE, read_audio
from tailtune.corpora.base import Utterance
from tailtune.storage.hashing import compute_hash
from tailtune.text.letters import extract_words

_TEXT_DIGITS = 8
_FRAME_SAMPLES = 512
_HOP_SAMPLES = 256
_BAND_EDGES_HZ = np.geomspace(200, 3400, 10)  # telephone bandwidth, which every codec keeps
_SEGMENT_CENTERS = np.linspace(-1.6, 1.6, 17)  # standard deviations from the temporal centroid of the energy
_MAX_HAMMING_DISTANCE = 16  # of 128 bits


def compute_fingerprint(text: str, audio: np.ndarray) -> str:
    """Return the fingerprint of a transcript and its audio, [samples] at `ASR_SAMPLE_RATE`."""
    return f"{_hash_text(text)}{hash_audio(audio):032x}"


def find_matching_utterances(utterances: Iterable[Utterance], fingerprints: Sequence[str]) -> list[Utterance]:
    """Return the utterances that match one of `fingerprints`. Audio is decoded only where the transcript matches."""
    audio_hashes = defaultdict(list)
    for fingerprint in fingerprints:
        audio_hashes[fingerprint[:_TEXT_DIGITS]].append(int(fingerprint[_TEXT_DIGITS:], 16))
    matches = []
    for utterance in utterances:
        candidates = audio_hashes.get(_hash_text(utterance.text))
        if candidates and utterance.audio:
            audio_hash = hash_audio(read_audio(utterance.audio, ASR_SAMPLE_RATE))
            if any((audio_hash ^ candidate).bit_count() <= _MAX_HAMMING_DISTANCE for candidate in candidates):
                matches.append(utterance)
    return matches


def hash_audio(audio: np.ndarray) -> int:
    """Return 128 bits: the signs of the time and frequency difference of log energy, in 17 segments and 9 bands."""
    padded = np.pad(audio, _FRAME_SAMPLES)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FRAME_SAMPLES)[::_HOP_SAMPLES]
    power = np.abs(np.fft.rfft(frames * np.hanning(_FRAME_SAMPLES))) ** 2
    edge_bins = np.round(_BAND_EDGES_HZ * _FRAME_SAMPLES / ASR_SAMPLE_RATE).astype(int)
    band_energy = np.add.reduceat(power, edge_bins, axis=1)[:, :-1] + 1e-20  # [frames, bands]

    frame_energy = band_energy.sum(axis=1)
    times = np.arange(len(frames))
    centroid = np.average(times, weights=frame_energy)
    deviation = np.sqrt(np.average((times - centroid) ** 2, weights=frame_energy)) + 1
    offsets = (times - centroid) / deviation - _SEGMENT_CENTERS[:, None]
    windows = np.exp(-0.5 * (offsets / 0.1) ** 2)  # [segments, frames]
    segment_energy = windows @ band_energy
    log_energy = np.log(segment_energy + 1e-4 * segment_energy.mean())  # the offset masks codec noise in pauses
    bits = np.diff(np.diff(log_energy, axis=0), axis=1) > 0
    return int.from_bytes(np.packbits(bits).tobytes())


def _hash_text(text: str) -> str:
    """Hash the letters of `text`, regardless of case (also of the Turkic dotless i), punctuation and spacing."""
    return compute_hash("".join(extract_words(text)).replace("'", "").replace("ı", "i"))[:_TEXT_DIGITS]
