"""Running commands in child processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

from tailtune.cli.main import main

TESTS_DIRECTORY = Path(__file__).parents[1]
CHECKOUT_DIRECTORY = TESTS_DIRECTORY.parent
INSTALLED_COMMAND = Path(sys.executable).with_name("tailtune")


def run_process(arguments, working_directory=None, import_directories=()):
    """Run a program that can import `helpers` and `import_directories`, and capture its output as text."""
    python_path = os.pathsep.join(map(str, [TESTS_DIRECTORY, *import_directories]))
    environment = {**os.environ, "PYTHONPATH": python_path}
    return subprocess.run(
        arguments, cwd=working_directory, env=environment, capture_output=True, text=True, timeout=900
    )


def run_until_killed_during_write(arguments, file_name, write_number):
    """Run a command in a new process, which gets SIGKILL during atomic write `write_number` of `file_name`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tailtune.tasks.e2"])  # so that torch is imported once
    process = context.Process(target=_run_with_fatal_write, args=(arguments, file_name, write_number))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


def _run_with_fatal_write(arguments, file_name, write_number):
    replace = Path.replace
    write_count = 0

    def replace_or_kill(temporary_path, target):
        nonlocal write_count
        if target.name == file_name:
            write_count += 1
        if write_count == write_number:
            os.truncate(temporary_path, temporary_path.stat().st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)
        return replace(temporary_path, target)

    Path.replace = replace_or_kill
    os.environ.pop("WANDB_SERVICE", None)  # the parent's wandb service would keep the killed run open
    main(arguments)
