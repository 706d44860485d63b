"""Loading and exporting runs whose original voice or parent run is in the hub cache, or has moved."""

import shutil
from pathlib import Path

import pytest
import torch

from helpers import upstream
from tailtune.cli.main import main
from tailtune.errors import UserError
from tailtune.storage.hashing import hash_file
from tailtune.storage.tensors import read_tensors, write_tensors
from tailtune.voices.load import load_run, load_voice
from tailtune.voices.run_changes import save_changes

STORED_RUN_DIRECTORY = Path(__file__).parents[1] / "stored" / "1" / "e2"
BIAS_NAME = "text_encoder.proj.bias"
SYMBOLS = ["\ue000", "\ue001", "\ue002"]


def save_run(run_directory, voice, symbol, legacy=False):
    """Store a finished run that adds `symbol`. The first run of a chain also changes `BIAS_NAME`.

    With `legacy`, write the header of version 0.1.0, which contains only the difference from `voice.origin`.
    """
    shutil.copytree(STORED_RUN_DIRECTORY, run_directory)
    path = run_directory / "checkpoints" / "kept.safetensors"
    voice.set_rows({symbol: torch.full([32], SYMBOLS.index(symbol) + 1.0)})
    weights = {}
    if symbol == SYMBOLS[0]:
        weights[BIAS_NAME] = voice.network.get_parameter(BIAS_NAME).fill_(0.5)
    if legacy:
        _, header = read_tensors(path, "checkpoint", 1)
        header["front_end"] |= {"language": "en-us", "vocabulary": voice.front_end.vocabulary}
        header |= {"origin": voice.origin, "identity": voice.identity, "symbols": [symbol]}
        tensors = {**weights, "rows": voice.get_rows([symbol])}
        write_tensors(path, {name: tensor.numpy() for name, tensor in tensors.items()}, header)
    else:
        save_changes(path, voice, [symbol], weights)
    return run_directory


def save_chain(root, legacy_flags=(False, False, False)):
    """Store a voice in `root/voice`, and runs `root/runs/a`, `b` and `c`, each trained from the one before."""
    (root / "voice").mkdir(parents=True)
    options = upstream.save_piper_checkpoint(root / "voice")
    for name, symbol, legacy in zip("abc", SYMBOLS, legacy_flags, strict=False):
        run_directory = save_run(root / "runs" / name, load_voice(**options), symbol, legacy)
        options = {"source": run_directory}
    return run_directory


def assert_chain_exports(run_directory, output_directory, source):
    main(["export", str(run_directory), str(output_directory), "--source", str(source)])
    exported = load_voice(output_directory, speaker=1)
    assert exported.get_rows(SYMBOLS)[:, 0].tolist() == [1, 2, 3]
    assert exported.network.get_parameter(BIAS_NAME).eq(0.5).all()


def move_to_hub_cache(directory, cache_directory):
    """Move the files of `directory` to blobs, and return the snapshot directory that links to them."""
    repository = cache_directory / "models--owner--voice"
    snapshot = repository / "snapshots" / "revision" / "en"
    snapshot.mkdir(parents=True)
    (repository / "blobs").mkdir()
    for path in list(directory.iterdir()):
        blob = path.rename(repository / "blobs" / hash_file(path))
        (snapshot / path.name).symlink_to(Path("../../../blobs") / blob.name)
    return snapshot


@pytest.mark.parametrize("origin_is_blob_path", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("save_model", "file_name"), [(upstream.save_piper_checkpoint, "a.ckpt"), (upstream.save_coqui, "best_model.pth")]
)
def test_run_from_hub_cache_symlink_loads_and_exports(save_model, file_name, origin_is_blob_path, tmp_path):
    (tmp_path / "voice").mkdir()
    options = save_model(tmp_path / "voice")
    options["source"] = move_to_hub_cache(tmp_path / "voice", tmp_path / "hub") / file_name
    voice = load_voice(**options)
    if origin_is_blob_path:
        voice.origin["source"] = str(options["source"].resolve())
    run_directory = save_run(tmp_path / "run", voice, SYMBOLS[0])
    torch.testing.assert_close(load_voice(run_directory).get_weights(), voice.get_weights(), rtol=0, atol=0)
    main(["export", str(run_directory), str(tmp_path / "export")])
    assert load_voice(**{**options, "source": tmp_path / "export"}).get_rows(SYMBOLS[:1]).eq(1).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "legacy_flags", [(False, False, False), (True, True, True), (True, True, False)], ids=["current", "legacy", "mixed"]
)
@pytest.mark.parametrize(
    ("moves", "source"),
    [
        ({"runs/a": "far/away/renamed"}, "far/away/renamed"),
        ({"runs/b": "far/away/renamed"}, "far/away/renamed"),
        ({"voice": "far/away/renamed"}, "far/away/renamed/a.ckpt"),
        ({"runs/a": "archive/a", "voice": "archive/voice"}, "archive/a"),
        ({"runs/a": "archive/first", "voice": "archive/original"}, "archive/original"),
    ],
    ids=["first_run", "parent_run", "voice", "both_by_run", "both_by_voice"],
)
def test_chained_run_exports_after_moves(moves, source, legacy_flags, tmp_path):
    run_directory = save_chain(tmp_path, legacy_flags)
    for old_path, new_path in moves.items():
        (tmp_path / new_path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / old_path).rename(tmp_path / new_path)
    assert_chain_exports(run_directory, tmp_path / "export", tmp_path / source)


def test_chained_run_exports_after_its_ancestors_are_deleted(tmp_path):
    run_directory = save_chain(tmp_path)
    for name in "ab":
        shutil.rmtree(tmp_path / "runs" / name)
    voice_directory = (tmp_path / "voice").rename(tmp_path / "moved")
    assert_chain_exports(run_directory, tmp_path / "export", voice_directory)


@pytest.fixture
def legacy_chain(tmp_path):
    """Return the last of two runs in the format of 0.1.0, and the directory that their voice was moved to."""
    run_directory = save_chain(tmp_path, (True, True))
    return run_directory, (tmp_path / "voice").rename(tmp_path / "moved")


def test_load_run_reports_missing_origin(legacy_chain):
    run_directory, _ = legacy_chain
    with pytest.raises(UserError, match=r"voice .*voice, which no longer exists.*--source"):
        load_run(run_directory)


def test_load_run_rejects_source_that_differs_from_origin(legacy_chain):
    run_directory, voice_directory = legacy_chain
    config_path = voice_directory / "config.json"
    config_path.write_text(config_path.read_text().replace("0.667", "0.5"))
    with pytest.raises(UserError, match="moved is not the voice that"):
        load_run(run_directory, voice_directory)


def test_load_run_reports_missing_parent_run(legacy_chain, tmp_path):
    run_directory, voice_directory = legacy_chain
    shutil.rmtree(tmp_path / "runs" / "a")
    with pytest.raises(UserError, match=r"started from the run in .*a, which has moved"):
        load_run(run_directory, voice_directory)


@pytest.fixture(scope="module", params=[False, True], ids=["current", "legacy"])
def chained_run_directory(request, tmp_path_factory):
    return save_chain(tmp_path_factory.mktemp("chain"), (request.param, request.param))


@pytest.mark.parametrize("speaker", [None, "second", 1])
def test_load_voice_accepts_the_speaker_of_the_run(speaker, chained_run_directory):
    voice = load_voice(chained_run_directory, speaker=speaker)
    assert voice.speaker == 1
    assert voice.identity == load_run(chained_run_directory).identity


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"speaker": "first"}, r"voice\.speaker is 'first', not 'second'"),
        ({"speaker": "nobody"}, r"Set voice\.speaker"),
        ({"format": "mms"}, r"voice\.format is 'mms', not 'piper'"),
        ({"steps": 8}, r"no setting voice\.steps"),
    ],
)
def test_load_voice_rejects_options_that_contradict_the_run(options, message, chained_run_directory):
    with pytest.raises(UserError, match=message):
        load_voice(chained_run_directory, **options)


def test_stored_piper_run_exports_its_trained_row(tmp_path):
    run_directory = shutil.copytree(STORED_RUN_DIRECTORY, tmp_path / "run")
    main(["export", str(run_directory), str(tmp_path / "export")])
    arrays, header = read_tensors(run_directory / "checkpoints" / "kept.safetensors", "checkpoint", 1)
    assert load_voice(tmp_path / "export").get_rows(header["symbols"]).equal(torch.from_numpy(arrays["rows"]))
