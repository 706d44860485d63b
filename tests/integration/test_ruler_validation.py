"""Refusal of inaccurate phone recognizers (rulers), and of human baselines (floors) measured on their training data."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

from helpers.commands import read_summary, run_failing_command
from helpers.corpus_files import make_tone_bursts
from tailtune.cli.main import main
from tailtune.corpora.audio import read_audio
from tailtune.corpora.librispeech import read_librispeech
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.errors import UserError
from tailtune.probing.floors import SHIPPED_FLOOR_DIRECTORY, find_floors
from tailtune.storage.cache import Cache
from tailtune.storage.floor import FloorFile
from tailtune.storage.tensors import read_tensors, write_tensors
from tailtune.tasks.fit_ruler import fit_ruler

FORMAT_1_HEAD_PATH = Path(__file__).parents[1] / "stored" / "1" / "head.safetensors"
TEXTS = [
    f"{first} {second}." for first in ("Big", "Tall", "Mad", "Fine") for second in ("dog", "cat", "van", "pot", "sun")
]


def write_corpus(directory, texts, signals, suffix="wav", sample_rate=16000):
    (directory / "wavs").mkdir(parents=True)
    for index, signal in enumerate(signals):
        samples = soxr.resample(signal, 16000, sample_rate)
        soundfile.write(directory / "wavs" / f"{index}.{suffix}", samples, sample_rate)
    (directory / "metadata.csv").write_text("".join(f"{index}|{text}\n" for index, text in enumerate(texts)))
    return directory


def make_fit_command(corpus_directory, head_path):
    options = "--corpus ljspeech --encoder openai/whisper-base --layers 1 --hidden 0 --epochs 1"
    return ["ruler", "fit", str(corpus_directory), str(head_path), *options.split()]


@pytest.fixture
def floor_command(cache_dir, tmp_path):
    return [
        "evaluate",
        "task=floor",
        "corpus=ljspeech",
        "logger=none",
        f"cache_dir={cache_dir}",
        f"run_dir={tmp_path}/run",
    ]


@pytest.fixture(scope="module")
def training_directory(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("train"), TEXTS, map(make_tone_bursts, range(20)))


@pytest.fixture(scope="module")
def ruler_overrides(training_directory, tmp_path_factory):
    head_path = tmp_path_factory.mktemp("head") / "tones.safetensors"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tailtune.tasks.fit_ruler.compute_phone_error_rate", lambda *_: 0.1)
        main(make_fit_command(training_directory, head_path))
    return ["ruler=head", f"ruler.head.source={head_path}"]


@pytest.fixture
def fit_small_ruler(training_directory, tmp_path):
    corpus = read_ljspeech(training_directory)
    cache = Cache(tmp_path / "cache")
    return partial(fit_ruler, corpus, tmp_path / "head", encoder="openai/whisper-base", layers=[1], cache=cache)


def test_ruler_fit_refuses_high_phone_error_rate_and_writes_no_file(training_directory, tmp_path, capsys):
    message = run_failing_command(make_fit_command(training_directory, tmp_path / "head.safetensors"), capsys)
    assert "the limit is 50%" in message
    assert not (tmp_path / "head.safetensors").exists()


def test_fit_ruler_decodes_only_sampled_recordings(fit_small_ruler, tmp_path, monkeypatch):
    monkeypatch.setattr("tailtune.tasks.fit_ruler._HELD_OUT_DIVISOR", 2)
    monkeypatch.setattr("tailtune.tasks.fit_ruler.MAX_PHONE_ERROR_RATE", np.inf)
    header = fit_small_ruler(minutes=0.11, epochs=4)
    assert header["minutes"] == 0.1
    assert len(list(tmp_path.glob("cache/entries/*/*"))) == 6  # one audio level for each recording of 1 s


@pytest.mark.parametrize(
    ("options", "message"), [({"epochs": 0}, "--epochs.*0"), ({"language": "hi"}, "utterances in hi, and only 0")]
)
def test_fit_ruler_rejects_invalid_options(options, message, fit_small_ruler):
    with pytest.raises(UserError, match=message):
        fit_small_ruler(**options)


def test_floor_refuses_training_recordings(ruler_overrides, training_directory, floor_command, tmp_path, capsys):
    message = run_failing_command([*floor_command, *ruler_overrides, f"corpus.root={training_directory}"], capsys)
    assert "was fitted on 19 of the 20 recordings" in message
    assert not (tmp_path / "run").exists()


def test_floor_refuses_reencoded_copies_among_other_recordings(ruler_overrides, floor_command, tmp_path, capsys):
    signals = [np.pad(0.5 * make_tone_bursts(seed), (3000, 500)) for seed in (0, 1, 2, 100, 101)]
    texts = [text.upper().rstrip(".") for text in TEXTS[:5]]
    copies = write_corpus(tmp_path / "copies", texts, signals, "mp3", 22050)
    message = run_failing_command([*floor_command, *ruler_overrides, f"corpus.root={copies}"], capsys)
    assert "was fitted on 3 of the 5 recordings" in message


def test_floor_accepts_other_recordings_of_training_texts(ruler_overrides, training_directory, floor_command, tmp_path):
    corpus_directory = write_corpus(
        tmp_path / training_directory.name, TEXTS[:3], map(make_tone_bursts, range(100, 103))
    )
    main([*floor_command, *ruler_overrides, f"corpus.root={corpus_directory}"])
    assert read_summary(tmp_path / "run")["status"] == "finished"


def test_floor_refuses_high_phone_error_rate(ruler_overrides, floor_command, tmp_path, capsys):
    corpus_directory = write_corpus(tmp_path / "test", TEXTS[:8], map(make_tone_bursts, range(100, 108)))
    message = run_failing_command([*floor_command, *ruler_overrides, f"corpus.root={corpus_directory}"], capsys)
    assert "the limit for a floor is 70%" in message
    assert not list(tmp_path.glob("run/floors/*"))


def test_floor_compares_corpus_name_for_head_without_fingerprints(training_directory, floor_command, tmp_path, capsys):
    arrays, header = read_tensors(FORMAT_1_HEAD_PATH, "ruler head", 1)
    write_tensors(tmp_path / "old.safetensors", arrays, {**header, "corpus": training_directory.name})
    overrides = ["ruler=head", f"ruler.head.source={tmp_path}/old.safetensors"]
    message = run_failing_command(
        [*floor_command, *overrides, f"corpus.root={training_directory}", "dry_run=true"], capsys
    )
    assert "has the same name" in message


@pytest.mark.parametrize("ruler_name", ["wav2vec2", "whisper"])
def test_floor_refuses_training_recordings_of_shipped_head(ruler_name, data, floor_command, tmp_path, capsys):
    utterances = read_librispeech(data / "speech" / "LibriSpeech" / "train-clean-5").utterances[:2]
    signals = [read_audio(utterance.audio, 16000) for utterance in utterances]
    copies = write_corpus(tmp_path / "copies", [utterance.text for utterance in utterances], signals, "flac")
    message = run_failing_command(
        [*floor_command, f"ruler={ruler_name}", f"corpus.root={copies}", "dry_run=true"], capsys
    )
    assert "was fitted on 2 of the 2 recordings" in message


@pytest.mark.parametrize(
    ("change", "expected"),
    [({"phone_error_rate": 0.88}, "88.0%"), ({"corpus": {"name": "LibriSpeech train-clean-5"}}, "has the same name")],
)
def test_find_floors_refuses_invalid_floor_file(change, expected, scorer, tmp_path):
    floor = FloorFile.read(SHIPPED_FLOOR_DIRECTORY / "wav2vec2.parquet")
    FloorFile(floor.counts, {**floor.header, **change}).write(tmp_path / "floor.parquet")
    with pytest.raises(UserError, match=expected):
        find_floors(scorer, [tmp_path / "floor.parquet"])


def test_floor_directory_ignores_macos_metadata_files(scorer, tmp_path):
    (tmp_path / "floors").mkdir()
    shutil.copy(SHIPPED_FLOOR_DIRECTORY / "wav2vec2.parquet", tmp_path / "floors")
    (tmp_path / "floors" / "._wav2vec2.parquet").write_bytes(b"\0\5\26\7")
    assert find_floors(scorer, [tmp_path])["wav2vec2"].header["tokens"] == 78_455
