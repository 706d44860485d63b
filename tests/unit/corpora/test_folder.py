import unicodedata

import numpy as np
import pytest

from helpers.corpus_files import (
    QUOTED_TEXTS,
    SAMPLE_RATE,
    TEXTS,
    TONE,
    TONE_HZ,
    encode_tone,
    get_texts,
    get_texts_by_stem,
    write_tone,
    write_utf8,
)
from tailtune.corpora.audio import read_audio
from tailtune.corpora.folder import read_folder
from tailtune.errors import UserError


@pytest.fixture
def speaker_directory(tmp_path):
    """Write three recordings, whose transcripts differ in suffix, encoding and line ending, among unrelated files."""
    directory = tmp_path / "anna"
    for stem in QUOTED_TEXTS:
        write_tone(directory / f"{stem}.wav")
    write_utf8(directory / "a.txt", f"{QUOTED_TEXTS['a']}\n")
    write_utf8(directory / "b.LAB", f"\ufeff{QUOTED_TEXTS['b']}\n")
    write_utf8(directory / unicodedata.normalize("NFD", "é.txt"), f"{QUOTED_TEXTS['é']}\r\n")
    write_utf8(directory / "._a.wav", "macOS metadata")
    write_utf8(tmp_path / "README.txt", "Notes")
    return directory


def test_reader_pairs_recordings_with_transcripts(speaker_directory):
    corpus = read_folder(speaker_directory.parent)
    assert get_texts_by_stem(corpus) == QUOTED_TEXTS
    assert {utterance.speaker for utterance in corpus.utterances} == {"anna"}


def test_reader_reports_missing_duplicate_and_undecodable_transcripts(speaker_directory, get_valid_utterances):
    write_tone(speaker_directory.parent / "alone.wav")
    write_utf8(speaker_directory / "a.lab", "Another text")
    (speaker_directory / "b.LAB").write_bytes("Café".encode("cp1252"))
    with pytest.raises(UserError, match=r"(?s)3 problems.*alone.wav: it has 0.*a.wav: it has 2.*not UTF-8"):
        get_valid_utterances(read_folder(speaker_directory.parent))


@pytest.mark.parametrize(
    ("suffix", "codec", "container_format", "options"),
    [
        ("m4a", "aac", "ipod", None),
        ("M4A", "alac", "ipod", None),
        ("aac", "aac", "adts", None),
        ("webm", "libopus", "webm", {"live": "1"}),
        ("mp4", "aac", "mp4", None),
    ],
)
def test_reader_accepts_compressed_audio(suffix, codec, container_format, options, tmp_path, get_valid_utterances):
    write_tone(tmp_path / "0.wav")
    encode_tone(tmp_path / f"1.{suffix}", codec, container_format, options)
    for index in range(2):
        (tmp_path / f"{index}.txt").write_text(TEXTS[index])
    utterances = get_valid_utterances(read_folder(tmp_path))
    assert get_texts(utterances) == TEXTS[:2]
    audio = read_audio(utterances[1].audio, SAMPLE_RATE)
    assert len(audio) == pytest.approx(len(TONE), abs=2048)
    assert np.abs(np.fft.rfft(audio[:SAMPLE_RATE])).argmax() == TONE_HZ


@pytest.mark.parametrize("file_name", ["1.m4a", "1.rec"])
def test_reader_reports_undecodable_recording(file_name, tmp_path, get_valid_utterances):
    write_tone(tmp_path / "0.wav")
    (tmp_path / file_name).write_bytes(b"not audio")
    for name in ("0.txt", "1.txt", "notes.txt", "notes.pdf"):
        (tmp_path / name).write_text("Hello.")
    with pytest.raises(UserError, match=rf"(?s)1 problem.*{file_name} is unreadable"):
        get_valid_utterances(read_folder(tmp_path))


def test_reader_visits_symlinked_directory_once(tmp_path, get_valid_utterances):
    root = tmp_path / "corpus"
    for directory in (root / "ann", tmp_path / "external"):
        write_tone(directory / "0.wav")
        (directory / "0.txt").write_text("Hello.")
    (root / "bob").symlink_to(tmp_path / "external")
    (root / "alias").symlink_to(root / "ann")
    (root / "ann" / "loop").symlink_to(tmp_path)
    assert [utterance.id for utterance in get_valid_utterances(read_folder(root))] == ["ann/0", "bob/0"]


def test_reader_reports_broken_symlink(speaker_directory, tmp_path, get_valid_utterances):
    (tmp_path / "eve").symlink_to(tmp_path / "unmounted")
    with pytest.raises(UserError, match=r"eve: the symlink target .*unmounted does not exist"):
        get_valid_utterances(read_folder(speaker_directory.parent))
