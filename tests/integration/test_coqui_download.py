"""Downloading a Coqui model by name, with a mock instead of coqui's HTTP client."""

import io
import shutil
import zipfile
from types import SimpleNamespace

import pytest

from helpers import upstream
from tailtune.errors import UserError
from tailtune.storage.hub import disable_downloads
from tailtune.voices.load import load_voice

MODEL_NAME = "tts_models/bg/cv/vits"
ARCHIVE_NAME = "tts_models--bg--cv--vits"


@pytest.fixture(scope="module")
def archive_bytes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("release")
    upstream.save_coqui(directory)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.mkdir(ARCHIVE_NAME)
        archive.write(directory / "best_model.pth", f"{ARCHIVE_NAME}/model_file.pth")
        archive.write(directory / "config.json", f"{ARCHIVE_NAME}/config.json")
    return buffer.getvalue()


@pytest.fixture
def mock_server(archive_bytes, tmp_path, monkeypatch):
    """Replace coqui's HTTP client. If `error` is set, it is raised in the middle of the response."""
    server = SimpleNamespace(request_count=0, error=None, model_directory=tmp_path / "tts" / ARCHIVE_NAME)

    def iterate_content(_):
        yield archive_bytes[:1000]
        if server.error:
            raise server.error
        yield archive_bytes[1000:]

    def get_response(url, **_):
        server.request_count += 1
        return SimpleNamespace(headers={}, iter_content=iterate_content)

    monkeypatch.setenv("TTS_HOME", str(tmp_path))
    monkeypatch.setattr("TTS.utils.manage.requests.get", get_response)
    return server


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_interrupted_download_succeeds_when_repeated(error, mock_server):
    mock_server.error = error
    with pytest.raises((KeyboardInterrupt, UserError)):
        load_voice(MODEL_NAME, "coqui")
    mock_server.error = None
    assert load_voice(MODEL_NAME, "coqui").identity == load_voice(MODEL_NAME, "coqui").identity
    assert mock_server.request_count == 2


@pytest.mark.parametrize("state", ["empty", "partial_archive", "truncated_checkpoint"])
def test_incomplete_model_directory_is_downloaded_again(state, mock_server, archive_bytes):
    expected_identity = load_voice(MODEL_NAME, "coqui").identity
    directory = mock_server.model_directory
    if state == "truncated_checkpoint":
        (directory / "model_file.pth").write_bytes((directory / "model_file.pth").read_bytes()[:5000])
    else:
        shutil.rmtree(directory)
        directory.mkdir()
    if state == "partial_archive":
        (directory / f"{ARCHIVE_NAME}.zip").write_bytes(archive_bytes[:1000])
    assert load_voice(MODEL_NAME, "coqui").identity == expected_identity


@pytest.mark.parametrize(
    ("name", "message"), [("tts_models/de/thorsten/vits", "gruut"), ("tts_models/en/ljspeech/glow-tts", "only VITS")]
)
def test_unsupported_model_is_rejected_before_download(name, message, mock_server):
    with pytest.raises(UserError, match=message):
        load_voice(name, "coqui")
    assert mock_server.request_count == 0


def test_dry_run_does_not_download(mock_server):
    with disable_downloads([]), pytest.raises(UserError, match="does not download"):
        load_voice(MODEL_NAME, "coqui")
    assert mock_server.request_count == 0
