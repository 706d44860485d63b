"""Lazily loaded audio clips, synthesized or recorded, and their recognition. Both are cached."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np

from tailtune.compute import Compute
from tailtune.corpora.audio import (
    ASR_SAMPLE_RATE,
    DECODER_VERSION,
    convert_to_pcm,
    map_in_threads,
    read_audio,
    resample,
    write_audio,
)
from tailtune.progress import show_progress
from tailtune.storage.cache import Cache, pack_json, unpack_json
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.voices.base import Line, Voice, synthesize_validated_batch, validate_voice
from tailtune.voices.folder import FolderVoice

_RECOGNITION_CACHE_VERSION = 1
_MAX_CLIPS_IN_MEMORY = 192
_PCM_FULL_SCALE = np.float32(32768)

type RecognitionResult = dict[str, Any]  # JSON-serializable


@dataclass(frozen=True)
class Clips:
    """A lazy sequence of clips. `load` yields the waveforms, [samples], of a list of indices, at `sample_rate`.

    Each of `keys` is a hash of everything that its clip depends on. `is_decoded` marks clips from users' audio files.
    Their cache keys include the decoder version. `keys` does not, because it names the clips in stored runs and in
    users' transcript files.
    """

    keys: Sequence[str]
    sample_rate: int
    load: Callable[[Sequence[int]], Iterable[np.ndarray]]
    is_decoded: bool = False

    @classmethod
    def from_recordings(cls, paths: Sequence[Path]) -> Clips:
        """Return clips that are decoded from `paths` at `ASR_SAMPLE_RATE`."""
        clip_keys = [compute_hash("recording", hash_file(path)) for path in paths]

        def load_waveforms(indices: Sequence[int]) -> Iterator[np.ndarray]:
            # Without chunks, the threads would decode arbitrarily far ahead of the consumer.
            for chunk in batched(indices, _MAX_CLIPS_IN_MEMORY, strict=False):
                yield from map_in_threads(lambda index: read_audio(paths[index], ASR_SAMPLE_RATE), chunk)

        return cls(clip_keys, ASR_SAMPLE_RATE, load_waveforms, is_decoded=True)

    @classmethod
    def from_synthesis(cls, voice: Voice, lines: Sequence[Line], compute: Compute, cache: Cache) -> Clips:
        """Return clips that `voice` synthesizes on a cache miss. New ones are quantized to 16 bits like cached ones."""
        validate_voice(voice)
        clip_keys = voice.keys(lines, compute)
        is_decoded = isinstance(voice, FolderVoice)
        cache_keys = _derive_cache_keys(clip_keys, is_decoded)

        def load_waveforms(indices: Sequence[int]) -> Iterator[np.ndarray]:
            for chunk in batched(indices, _MAX_CLIPS_IN_MEMORY, strict=False):
                lines_by_key = {cache_keys[index]: lines[index] for index in chunk}
                pcm_by_key = _synthesize_with_cache(voice, lines_by_key, compute, cache)
                yield from (pcm_by_key[cache_keys[index]] / _PCM_FULL_SCALE for index in chunk)

        return cls(clip_keys, voice.sample_rate, load_waveforms, is_decoded)

    def get_names(self, prefix: str = "") -> list[str]:
        """Return each clip's name in token tables, which is also its file stem."""
        return [prefix + clip_key[:16] for clip_key in self.keys]

    def save(self, output_directory: Path, prefix: str = "") -> list[Path]:
        """Write the clips that are not yet in `output_directory` as FLAC files, and return the paths of all."""
        paths = [output_directory / f"{name}.flac" for name in self.get_names(prefix)]
        missing_indices = {path: index for index, path in enumerate(paths) if not path.exists()}
        waveforms = self.load(list(missing_indices.values()))
        for path, waveform in zip(missing_indices, waveforms, strict=True):
            write_audio(path, waveform, self.sample_rate)
        return paths


@dataclass(frozen=True)
class CachedRecognizer:
    """A function from waveforms at `ASR_SAMPLE_RATE` to one result each. `identity` lists its other inputs."""

    identity: Sequence[str]
    recognize: Callable[[list[np.ndarray]], Iterable[RecognitionResult]]

    def derive_cache_key(self, clip_key: str) -> str:
        """Return the cache key of this recognizer's result for one clip."""
        return compute_hash("heard", _RECOGNITION_CACHE_VERSION, clip_key, *self.identity)


def recognize_with_cache(
    clips: Clips, recognizers: Mapping[str, CachedRecognizer], cache: Cache
) -> list[dict[str, RecognitionResult]]:
    """Return each clip's results by recognizer name. Only clips with an uncached result are loaded."""
    clip_keys = _derive_cache_keys(clips.keys, clips.is_decoded)
    results = {clip_key: _read_cached_results(clip_key, recognizers, cache) for clip_key in clip_keys}
    pending_indices = {
        clip_key: index for index, clip_key in enumerate(clip_keys) if len(results[clip_key]) < len(recognizers)
    }
    with show_progress("Recognizing", len(pending_indices)) as advance:
        for chunk in batched(pending_indices.values(), _MAX_CLIPS_IN_MEMORY, strict=False):
            waveforms = {
                clip_keys[index]: resample(waveform, clips.sample_rate, ASR_SAMPLE_RATE)
                for index, waveform in zip(chunk, clips.load(chunk), strict=True)
            }
            for name, recognizer in recognizers.items():
                missing_keys = [clip_key for clip_key in waveforms if name not in results[clip_key]]
                if not missing_keys:
                    continue
                new_results = recognizer.recognize([waveforms[clip_key] for clip_key in missing_keys])
                for clip_key, result in zip(missing_keys, new_results, strict=True):
                    cache.put(recognizer.derive_cache_key(clip_key), pack_json(result))
                    results[clip_key][name] = result
            advance(len(chunk))
    return [results[clip_key] for clip_key in clip_keys]


def _read_cached_results(
    clip_key: str, recognizers: Mapping[str, CachedRecognizer], cache: Cache
) -> dict[str, RecognitionResult]:
    entries = {name: cache.get(recognizer.derive_cache_key(clip_key)) for name, recognizer in recognizers.items()}
    return {name: unpack_json(entry) for name, entry in entries.items() if entry}


def _synthesize_with_cache(
    voice: Voice, lines_by_key: Mapping[str, Line], compute: Compute, cache: Cache
) -> dict[str, np.ndarray]:
    """Return each line's 16-bit PCM samples by cache key. New clips are cached after each batch."""
    pcm_by_key = {cache_key: entry["pcm"] for cache_key in lines_by_key if (entry := cache.get(cache_key))}
    missing_keys = [cache_key for cache_key in lines_by_key if cache_key not in pcm_by_key]
    if not missing_keys:
        return pcm_by_key
    batch_size = getattr(voice, "max_batch_size", _MAX_CLIPS_IN_MEMORY)
    for batch_keys in batched(missing_keys, batch_size, strict=False):
        audio = synthesize_validated_batch(voice, [lines_by_key[cache_key] for cache_key in batch_keys], compute)
        for cache_key, waveform in zip(batch_keys, audio.to_clips(), strict=True):
            pcm_by_key[cache_key] = convert_to_pcm(waveform)
            cache.put(cache_key, {"pcm": pcm_by_key[cache_key]})
    return pcm_by_key


def _derive_cache_keys(clip_keys: Sequence[str], is_decoded: bool) -> Sequence[str]:
    return [compute_hash(clip_key, DECODER_VERSION) for clip_key in clip_keys] if is_decoded else clip_keys
