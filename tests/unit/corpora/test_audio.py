import errno
import resource

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from helpers.corpus_files import SAMPLE_RATE, TONE, TONE_HZ, encode_tone, make_tone, write_corpus, write_tone
from tailtune.corpora.audio import read_audio, write_audio
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.errors import UserError, describe_error


@pytest.mark.parametrize(
    ("sample_rate", "channel_count", "suffix"), [(44100, 2, "wav"), (8000, 1, "flac"), (48000, 6, "ogg")]
)
def test_read_audio_preserves_pitch_and_duration(sample_rate, channel_count, suffix, tmp_path):
    samples = np.repeat(make_tone(1, sample_rate)[:, None], channel_count, axis=1)
    audio = read_audio(write_tone(tmp_path / f"a.{suffix}", samples, sample_rate=sample_rate), 22050)
    assert audio.shape == (22050,)
    assert np.abs(np.fft.rfft(audio)).argmax() == TONE_HZ


@pytest.mark.parametrize("gains", [(1, -1), (-0.8, 1), (1, -1, 1, -1), (1, 0.5), (1, 0)])
def test_downmix_preserves_signal_of_inverted_channels(gains, tmp_path):
    path = write_tone(tmp_path / "a.wav", TONE[:, None] * gains, "FLOAT")
    np.testing.assert_allclose(read_audio(path, SAMPLE_RATE), TONE * np.abs(gains).mean(), atol=1e-6)


@given(
    st.sampled_from([("wav", "PCM_16"), ("wav", "PCM_24"), ("wav", "FLOAT"), ("flac", "PCM_16"), ("aiff", "PCM_24")]),
    st.integers(1, 70_000),
)
def test_read_audio_matches_libsndfile_on_lossless_mono(tmp_path_factory, encoding, sample_count):
    suffix, subtype = encoding
    samples = np.random.default_rng(sample_count).uniform(-1, 1, sample_count)
    path = write_tone(tmp_path_factory.getbasetemp() / f"noise 100%d.{suffix}", samples, subtype)
    expected, _ = soundfile.read(path, dtype="float32")
    np.testing.assert_array_equal(read_audio(path, SAMPLE_RATE), expected)


def test_decoder_rejects_corrupt_flac(tmp_path, get_valid_utterances):
    content = write_tone(tmp_path / "0.flac").read_bytes()
    (tmp_path / "0.flac").write_bytes(content[:3000] + bytes(500) + content[3500:])
    (tmp_path / "metadata.csv").write_text("0|Hello.")
    with pytest.raises(UserError, match=r"(?s)1 problem.*0\.flac is unreadable"):
        get_valid_utterances(read_ljspeech(tmp_path))


def test_decoder_reads_concatenated_mp3(tmp_path):
    path = tmp_path / "0.mp3"
    encode_tone(path, "libmp3lame", "mp3")
    path.write_bytes(2 * path.read_bytes())
    assert len(read_audio(path, SAMPLE_RATE)) == pytest.approx(2 * len(TONE), rel=0.1)


def test_decoder_rejects_playlist_with_audio_suffix(tmp_path, get_valid_utterances):
    write_corpus(tmp_path, "0|Hello.")
    (tmp_path / "wavs" / "0.wav").write_text("ffconcat version 1.0\nfile 1.wav\n")
    with pytest.raises(UserError, match=r"0\.wav is unreadable"):
        get_valid_utterances(read_ljspeech(tmp_path))


@pytest.mark.parametrize("file_name", ["clip.wav", "clip.flac"])
def test_write_audio_failure_raises_os_error_with_path(file_name, tmp_path):
    """A file size limit fails a write partway, as a full disk does."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, hard_limit))
    try:
        with pytest.raises(OSError) as error:
            write_audio(tmp_path / file_name, TONE, SAMPLE_RATE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, (soft_limit, hard_limit))
    assert error.value.errno == errno.EFBIG
    assert f"{tmp_path / file_name}. Fix that" in describe_error(error.value)
    assert not list(tmp_path.iterdir())
