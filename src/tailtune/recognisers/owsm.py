"""OWSM. espnet's pins conflict with tailtune's, so it runs in a subprocess, in a separate environment."""

import json
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import langcodes
import numpy as np

from tailtune.compute import Compute
from tailtune.errors import UserError
from tailtune.storage.files import read_text
from tailtune.storage.hashing import compute_hash

_CONFIG_KEY = "recognisers.espnet_python"
_SERVER_PATH = Path(__file__).with_name("owsm_worker.py")
_VERSION_PROGRAM = "import espnet_model_zoo, importlib.metadata as m; print(m.version('espnet'))"
_REQUIREMENTS = "Python 3.12 or 3.13 with espnet and espnet_model_zoo"


class _EspnetProcess:
    """A Python program in espnet's environment. It ends on `close`, on garbage collection and at interpreter exit."""

    def __init__(self, python: Path, program: str, arguments: Sequence[str] = ()) -> None:
        self.python = python
        self.arguments = arguments
        resources = ExitStack()
        self.close = weakref.finalize(self, resources.close)
        self._log = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (`close` closes it)
        command = [str(python), "-I", "-c", program, *arguments]
        try:
            process = subprocess.Popen(
                command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._log
            )
        except OSError as error:
            raise UserError(
                f"{_CONFIG_KEY}: cannot run {python}: {error.strerror}. It must be {_REQUIREMENTS}."
            ) from None
        self._process: Any = resources.enter_context(process)
        resources.callback(process.kill)

    def write_line(self, line: str) -> None:
        with suppress(BrokenPipeError):  # `read_line` reports why the process has ended
            self._process.stdin.write(f"{line}\n".encode())

    def read_line(self) -> str:
        if line := self._process.stdout.readline():
            return line.decode().strip()
        exit_status = self._process.wait()
        self._log.seek(0)
        log_lines = self._log.read().decode(errors="replace").strip().splitlines()
        reason = log_lines[-1] if log_lines else "no error output"
        raise UserError(
            f"{_CONFIG_KEY}: espnet failed under {self.python} with exit status {exit_status}: {reason}\n"
            f"It needs {_REQUIREMENTS}."
        )


class OwsmRecognizer:
    """Loads the model at the first `transcribe` call, and keeps it for later calls."""

    english_only = False
    window = 30.0

    def __init__(self, source: str, python: Path | None) -> None:
        if python is None:
            raise UserError(f"{source} needs an environment of {_REQUIREMENTS}. Set {_CONFIG_KEY} to its Python.")
        self.source = source
        self.python = python.expanduser()
        self.name = Path(source).name
        self._server: _EspnetProcess | None = None

    @cached_property
    def identity(self) -> str:
        """Return a hash of the model's name and of the espnet version that the other environment has."""
        espnet_version = _EspnetProcess(self.python, _VERSION_PROGRAM).read_line()
        return compute_hash(self.source, espnet_version)[:16]

    def load(self) -> None:
        """Validate espnet's environment. Loading the model requires the language and device of `transcribe`."""
        _ = self.identity

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_server": None}

    def transcribe(self, clips: Sequence[np.ndarray], language: str, compute: Compute) -> list[str]:
        """Send `clips` to the server process, which is restarted if the language or device has changed."""
        arguments = (self.source, langcodes.get(language).to_alpha3(), compute.device.type)
        if self._server is None or self._server.arguments != arguments:
            self._stop_server()
            self._server = _EspnetProcess(self.python, read_text(_SERVER_PATH), arguments)
        with tempfile.TemporaryDirectory() as temporary_directory:
            clips_path = Path(temporary_directory, "clips.npz")
            np.savez(clips_path, *clips)
            try:
                self._server.write_line(json.dumps(str(clips_path)))
                return json.loads(self._server.read_line())
            except BaseException:
                self._stop_server()  # otherwise the next call would read the response to this request
                raise

    def _stop_server(self) -> None:
        if self._server:
            self._server.close()
        self._server = None
