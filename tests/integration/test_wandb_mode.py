"""wandb's settings determine the mode. `wandb.init` is mocked, or connects to a loopback server."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import MagicMock

import pytest
import wandb
from click.testing import CliRunner
from wandb.cli.cli import cli as wandb_cli
from wandb.sdk.lib import wbauth

from helpers.wandb_files import read_offline_runs
from tailtune.reporting.wandb_logger import FaultTolerantWandbLogger
from tailtune.settings import LoggerConfig

API_KEY = "0123456789" * 4


def reset_wandb_session():
    wbauth.unauthenticate_session()
    wandb.teardown()  # last, because the call above loads wandb's settings


@pytest.fixture
def mock_init(tmp_path, monkeypatch):
    """Isolate wandb's settings and credentials in `tmp_path`, and return the mock of `wandb.init`."""
    reset_wandb_session()
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETRC", str(tmp_path / ".netrc"))
    monkeypatch.chdir(tmp_path)
    mock = MagicMock()
    mock.return_value.resumed = False
    monkeypatch.setattr(wandb, "init", mock)
    yield mock
    reset_wandb_session()


def log_run(mock_init, tmp_path, mode="auto"):
    """Log one run, and return the mode of each call of `wandb.init`."""
    wandb_logger = FaultTolerantWandbLogger(LoggerConfig(mode=mode), tmp_path / "run", {}, "e2", "0123456789ab")
    wandb_logger.log_metrics({"loss": 0.5}, 1)
    wandb_logger.close(failed=False)
    return [call.kwargs["mode"] for call in mock_init.call_args_list]


@pytest.mark.parametrize(("command", "expected_modes"), [("offline", ["offline"]), ("disabled", [])])
def test_wandb_command_decides_mode_despite_credentials(command, expected_modes, mock_init, tmp_path, monkeypatch):
    assert CliRunner().invoke(wandb_cli, [command]).exit_code == 0
    reset_wandb_session()
    monkeypatch.setenv("WANDB_API_KEY", API_KEY)
    assert log_run(mock_init, tmp_path) == expected_modes


def test_credentials_saved_by_wandb_login_are_recognized(mock_init, tmp_path):
    wbauth.write_netrc_auth(host=wandb.Settings().base_url, api_key=API_KEY)
    assert log_run(mock_init, tmp_path) == ["online"]
    assert 0 < mock_init.call_args.kwargs["settings"].finish_timeout < 600


@pytest.mark.parametrize("mode", ["auto", "online"])
@pytest.mark.parametrize("api_key", ["", "not a key"])
def test_run_without_valid_credentials_is_offline(mode, api_key, mock_init, tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", api_key)
    assert log_run(mock_init, tmp_path, mode) == ["offline"]


class RejectingHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_error(401)


@pytest.fixture
def rejecting_server_url():
    with ThreadingHTTPServer(("127.0.0.1", 0), RejectingHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_failed_online_start_logs_offline(rejecting_server_url, mock_init, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("WANDB_BASE_URL", rejecting_server_url)
    monkeypatch.setenv("WANDB_API_KEY", API_KEY)
    mock_init.side_effect = wandb.sdk.init
    assert log_run(mock_init, tmp_path) == ["online", "offline"]
    (run,) = read_offline_runs(tmp_path)
    assert run["exit"] == 0
    assert run["history"][0]["loss"] == 0.5
    error = capsys.readouterr().err
    assert "wandb sync" in error
    assert API_KEY not in error
