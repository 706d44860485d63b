"""Audio decoding and encoding. Waveforms are mono float32 in ±1."""

import io
import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import av
import joblib
import numpy as np
import soundfile
import soxr
from av.container import InputContainer

from tailtune.errors import UserError
from tailtune.storage.files import write_atomically

ASR_SAMPLE_RATE = 16_000  # Hz, the input rate of every phone and word recognizer
# Part of every cache key that is derived from an audio file's hash. Increment it when decoded samples can change.
DECODER_VERSION = 2

_CONTAINER_OPTIONS = {
    # Playlist formats are excluded, because they make FFmpeg open other files and URLs.
    "format_whitelist": "wav,w64,flac,ogg,mp3,aiff,au,caf,nistsphere,mov,aac,matroska,asf,amr,wv,ape,ac3",
    # By default FFmpeg searches a 16-bit WAV file for compressed audio, which takes ten times as long as decoding it.
    "max_probe_packets": "1",
}
_BLOCK_SAMPLES = 1 << 16


class AudioDecodeError(UserError):
    """A file is not decodable audio. `reason` is the cause without the path."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path = path
        self.reason = reason

    def __str__(self) -> str:
        return f"Cannot decode the audio file {self.path}: {self.reason}."


def resample(audio: np.ndarray, source_rate: int, target_rate: int) -> np.ndarray:
    """Resample a waveform from `source_rate` to `target_rate` Hz. With equal rates, return `audio` itself."""
    return audio if source_rate == target_rate else soxr.resample(audio, source_rate, target_rate)


def read_audio(path: Path, sample_rate: int) -> np.ndarray:
    """Decode `path` to a mono waveform of shape (samples,), resampled to `sample_rate` Hz."""
    audio, source_rate = decode_audio(path)
    return resample(audio, source_rate, sample_rate)


def read_duration(path: Path, max_seconds: float = math.inf) -> float:
    """Return the duration in seconds from the header, which includes the encoder delay of a lossy format.

    A streamed file has none in its header, and is decoded up to about `max_seconds`.
    """
    with _open_container(path) as container:
        stream = container.streams.audio[0]
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        if container.duration:
            return container.duration / av.time_base
    audio, sample_rate = decode_audio(path, max_seconds)
    return len(audio) / sample_rate


def decode_audio(path: Path, max_seconds: float = math.inf) -> tuple[np.ndarray, int]:
    """Return the mono waveform of shape (samples,) and its sample rate. Decoding stops soon after `max_seconds`."""
    with _open_container(path) as container:
        stream = container.streams.audio[0]
        blocks = []
        sample_count = 0
        sample_rate = ASR_SAMPLE_RATE
        for frame in _decode_frames(container):
            blocks.append(frame.to_ndarray().reshape(frame.samples, -1))
            sample_count += frame.samples
            sample_rate = frame.sample_rate
            if sample_count > max_seconds * sample_rate:
                break
        else:
            # FFmpeg skips corrupt FLAC frames without an error, but the header's sample count is exact.
            if container.format.name == "flac" and sample_count < (stream.duration or 0):
                raise AudioDecodeError(path, f"only {sample_count} of its {stream.duration} samples are intact")
    if not blocks:
        return np.zeros(0, np.float32), sample_rate
    samples = np.concatenate(blocks)
    if not np.isfinite(samples).all():
        raise AudioDecodeError(path, "it has NaN or infinite samples")
    return _downmix_channels(samples), sample_rate


@contextmanager
def _open_container(path: Path) -> Iterator[InputContainer]:
    """Open a file that has an audio stream, and convert FFmpeg errors in the block to `AudioDecodeError`."""
    try:
        with av.open(Path(path), container_options=_CONTAINER_OPTIONS) as container:
            if not container.streams.audio or not container.streams.audio[0].codec_context:
                raise AudioDecodeError(path, "it has no audio stream with a supported codec")
            yield container
    except (av.FFmpegError, ValueError) as error:  # PyAV raises ValueError if the format changes in mid-stream
        raise AudioDecodeError(path, getattr(error, "strerror", None) or str(error)) from None


def _decode_frames(container: InputContainer) -> Iterator[av.AudioFrame]:
    """Yield the first audio stream as interleaved float32 frames."""
    stream = container.streams.audio[0]
    stream.codec_context.thread_count = 1  # files are decoded in parallel instead
    converter = av.AudioResampler(format="flt", frame_size=_BLOCK_SAMPLES)
    for packet in container.demux(stream):
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            # A tag between MP3 frames, or an incomplete last WAV sample, is an invalid packet that holds no audio.
            if container.format.name not in ("mp3", "wav"):
                raise
            continue
        for frame in frames:
            yield from converter.resample(frame)
    yield from converter.resample(None)


def _downmix_channels(samples: np.ndarray) -> np.ndarray:
    """Average (samples, channels) over channels, inverting those that would cancel the loudest channel."""
    if samples.shape[1] == 1:
        return samples[:, 0]
    channels = np.ascontiguousarray(samples.T)
    centered = channels - channels.mean(axis=1, keepdims=True)
    loudest_channel = centered[np.square(centered).sum(axis=1).argmax()]
    is_inverted = (centered * loudest_channel).sum(axis=1) < 0
    channels[is_inverted] *= -1
    return channels.mean(axis=0)


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Apply `function` to `items` in one thread for each core, keeping their order. Decoding releases the GIL."""
    pool = joblib.Parallel(n_jobs=-1, backend="threading", return_as="generator")
    return pool(map(joblib.delayed(function), items))


def convert_to_pcm(audio: np.ndarray) -> np.ndarray:
    """Quantize a waveform to int16. Samples are clipped to ±1, and NaN becomes 0."""
    return (np.nan_to_num(audio).clip(-1, 1) * 32767).round().astype(np.int16)


def write_audio(path: Path, audio: np.ndarray, sample_rate: int) -> None:
    """Write 16-bit audio atomically, in the format of the suffix. A failed write raises `OSError` with `path`."""
    # libsndfile does not report errno, so it encodes to memory. That runs outside the main thread, because its
    # callbacks would discard a KeyboardInterrupt.
    encoded = io.BytesIO()
    with ThreadPoolExecutor(1) as executor:
        executor.submit(soundfile.write, encoded, audio, sample_rate, "PCM_16", format=path.suffix[1:]).result()
    try:
        with write_atomically(path, durable=False) as temporary_path:
            temporary_path.write_bytes(encoded.getvalue())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
