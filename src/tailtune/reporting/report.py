"""Build, write and print the report on a run or a sweep, from token tables and floors. No model is loaded."""

import io
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from tailtune.errors import UserError
from tailtune.reporting.audit import build_audit_sections
from tailtune.reporting.e2 import build_e2_sections
from tailtune.reporting.e4 import build_e4_sections
from tailtune.reporting.finetuning import build_finetuning_sections
from tailtune.reporting.floor import build_floor_sections
from tailtune.reporting.onset import build_remedy_sections
from tailtune.reporting.ownership import PAGE_NAME, write_report_files
from tailtune.reporting.page import render_page
from tailtune.reporting.provenance import build_provenance_section
from tailtune.reporting.sections import FinishedRun, Section, group_runs
from tailtune.reporting.tables import create_results_console
from tailtune.reporting.words import build_watch_sections, build_word_sections
from tailtune.storage.run_directory import RunDirectory, find_runs

logger = logging.getLogger(__name__)

_SECTION_BUILDERS_BY_TASK: dict[str, Callable[[Sequence[FinishedRun]], Iterator[Section]]] = {
    "e2": build_e2_sections,
    "e4": build_e4_sections,
    "finetune": build_finetuning_sections,
    "floor": build_floor_sections,
    "letters": build_audit_sections,
    "onset": build_remedy_sections,
    "words": build_word_sections,
}


def load_runs(directory: Path) -> list[FinishedRun]:
    """Load the summary of every run in or below `directory`, finished or not."""
    return [
        FinishedRun(run.path.relative_to(directory).as_posix(), run, run.read_summary()) for run in find_runs(directory)
    ]


def report(directory: Path | str) -> list[Section]:
    """Print the results of the finished runs in or below `directory`, and write `report.html` and `report/` there."""
    directory = Path(directory).expanduser()
    runs = load_runs(directory)
    if not any(run.is_finished for run in runs):
        raise UserError(f"There is no finished run in {directory}. Pass the `run_dir` of a finished run or sweep.")
    sections = write_report(directory, runs)
    print_sections(directory, sections)
    return sections


def report_sweep(directory: Path) -> None:
    """Report on the sweep in `directory`. Do nothing if all its jobs failed, or if `directory` is a single run."""
    if not RunDirectory(directory).exists() and any(run.is_finished for run in load_runs(directory)):
        report(directory)


def build_sections(runs: Sequence[FinishedRun]) -> list[Section]:
    """Return the result sections of the finished runs, by task, followed by the provenance of all `runs`."""
    finished_runs = [run for run in runs if run.is_finished]
    sections: list[Section] = []
    for task_runs in group_runs(finished_runs, lambda run: run.summary["task"]):
        build_task_sections = _SECTION_BUILDERS_BY_TASK[task_runs[0].summary["task"]]
        sections += build_task_sections(task_runs)
    return [*sections, *build_watch_sections(finished_runs), build_provenance_section(runs)]


def write_report(directory: Path, runs: Sequence[FinishedRun]) -> list[Section]:
    """Write the page, tables and figures of `runs` to `directory`. Refuse to replace a file that is not tailtune's."""
    sections = build_sections(runs)
    contents: dict[str, bytes] = {}
    section_images = []
    for section in sections:
        for table in section.tables:
            if table.rows:
                _add_file(contents, table.name, ".csv", table.to_csv().encode())
                _add_file(contents, table.name, ".tex", table.to_latex().encode())
        images = {name: _render_figure(figure, "png") for name, figure in section.figures.items()}
        for name, figure in section.figures.items():
            _add_file(contents, name, ".png", images[name])
            _add_file(contents, name, ".pdf", _render_figure(figure, "pdf"))
        section_images.append(images)
    if RunDirectory(directory).exists() and "curves" in section_images[0]:
        contents["curves.png"] = section_images[0]["curves"]
    contents[PAGE_NAME] = render_page(directory.resolve().name, sections, section_images).encode()
    write_report_files(directory, contents)
    return sections


def print_sections(directory: Path, sections: Sequence[Section]) -> None:
    """Print the tables and findings of `sections` to standard output, and log the path of the page in `directory`."""
    console = create_results_console()
    for section in sections:
        if section.findings or any(table.terminal_columns is not None for table in section.tables):
            console.print(f"\n{section.title}\n", style="bold")
        for table in section.tables:
            table.print(console)
        for finding in section.findings:
            console.print(finding, soft_wrap=True)
    logger.info(f"\nReport: {directory / PAGE_NAME}")


def _add_file(contents: dict[str, bytes], stem: str, suffix: str, content: bytes) -> None:
    """Add `content` as `report/<stem><suffix>`. If an earlier section used that name, append `_2`, `_3` and so on."""
    name = f"report/{stem}{suffix}"
    number = 1
    while name in contents:
        number += 1
        name = f"report/{stem}_{number}{suffix}"
    contents[name] = content


def _render_figure(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"pdf.fonttype": 42}):  # journals reject the default Type 3 fonts
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=file_format, dpi=200)
    figure.set_layout_engine("none")  # layout takes longer than drawing, so the next format reuses it
    return buffer.getvalue()
