"""Entry point of the `tailtune` command: dispatch, signal handling and exit status."""

import logging
import signal
import sys
from collections.abc import Sequence

from tailtune.cli.parser import HYDRA_COMMANDS, build_parser
from tailtune.errors import Terminated, UserError, describe_error

logger = logging.getLogger(__name__)


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command. Exit with status 1 on a `UserError` or `OSError`, and with 128 + the signal number on a signal."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # tables contain IPA
    previous_handler = signal.signal(signal.SIGTERM, _raise_terminated)
    try:
        _run_command(arguments)
    except (UserError, OSError) as error:
        logger.error(f"Error: {describe_error(error)}")
        sys.exit(1)
    except KeyboardInterrupt as interrupt:
        received_signal = signal.SIGTERM if isinstance(interrupt, Terminated) else signal.SIGINT
        logger.warning(f"Interrupted by {received_signal.name}. Repeat the command to resume.")
        sys.exit(128 + received_signal)
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


def _run_command(arguments: Sequence[str]) -> None:
    if arguments and arguments[0] in HYDRA_COMMANDS:
        from tailtune.cli.launch import launch_command  # imports Hydra

        launch_command(arguments[0], arguments[1:])
    else:
        options = build_parser().parse_args(arguments)
        options.handler(options)


def _raise_terminated(*_: object) -> None:
    raise Terminated
