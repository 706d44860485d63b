"""Log messages and progress, both on standard error so that results can be piped."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

PROGRESS_INTERVAL_SECONDS = 20.0

logger = logging.getLogger(__name__)
_package_logger = logging.getLogger("tailtune")
# Markup is disabled because messages quote user text, in which "[[x]]" is a phoneme block.
_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


class _ConsoleHandler(logging.Handler):
    """Prints records above the progress bars, unless the root logger has a console handler."""

    def emit(self, record: logging.LogRecord) -> None:
        root_streams = [getattr(handler, "stream", None) for handler in logging.getLogger().handlers]
        if sys.stderr not in root_streams and sys.stdout not in root_streams and not hasattr(record, "file_only"):
            _console.print(record.getMessage(), soft_wrap=True)


_package_logger.addHandler(_ConsoleHandler())
_package_logger.setLevel(_package_logger.level or logging.INFO)


@contextmanager
def log_to_file(path: Path) -> Iterator[None]:
    """Append the package's log records to `path` within the block, unless an outer block already does."""
    handler = logging.FileHandler(path, encoding="utf-8", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    with closing(handler):
        open_paths = [getattr(existing, "baseFilename", None) for existing in _package_logger.handlers]
        if handler.baseFilename not in open_paths:
            _package_logger.addHandler(handler)
        try:
            yield
        finally:
            _package_logger.removeHandler(handler)


@dataclass
class _ProgressState:
    description: str
    total: int
    initial_count: int  # completed before this process started
    get_details: Callable[[], str]
    advanced_count: int = 0
    start_time: float = field(default_factory=time.monotonic)

    def format_line(self) -> str:
        completed = self.initial_count + self.advanced_count
        parts = [f"{self.description}: {completed}/{self.total}", self.get_details()]
        if self.advanced_count:
            elapsed_seconds = time.monotonic() - self.start_time
            remaining_seconds = elapsed_seconds * (self.total - completed) / self.advanced_count
            parts.append(f"{timedelta(seconds=round(remaining_seconds))} left")
        return ", ".join(filter(None, parts))


@contextmanager
def show_progress(
    description: str, total: int, completed: int = 0, get_details: Callable[[], str] = str
) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances the count. A terminal shows a bar, and other output gets a line every 20 s."""
    state = _ProgressState(description, total, completed, get_details)
    has_bar = bool(total) and _console.is_terminal
    finished = threading.Event()

    def log_periodically() -> None:
        while total and not finished.wait(PROGRESS_INTERVAL_SECONDS):
            logger.info(state.format_line(), extra={"file_only": True} if has_bar else None)

    def advance(count: int) -> None:
        state.advanced_count += count
        progress.update(task_id, advance=count, details=get_details())

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.fields[details]}", markup=False),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=_console, transient=True, disable=not has_bar) as progress:
        task_id = progress.add_task(description, total=total, completed=completed, details="")
        threading.Thread(target=log_periodically, daemon=True).start()
        try:
            yield advance
        finally:
            finished.set()
