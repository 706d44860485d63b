"""Export the final voice of a training run."""

import logging
from pathlib import Path

from safetensors import SafetensorError

from tailtune.analysis.regression import describe_regressions
from tailtune.analysis.voice_gate import RELEASED
from tailtune.errors import UserError
from tailtune.reporting.finetuning import describe_rejection
from tailtune.reporting.sections import FinishedRun
from tailtune.storage.run_directory import RunDirectory
from tailtune.storage.staging import stage_directory

logger = logging.getLogger(__name__)


def export_run(run_dir: Path | str, out_dir: Path | str, source: str | Path | None = None, force: bool = False) -> Path:
    """Write the kept weights and vocabulary to `out_dir`, in the source voice's format. Return the model's path.

    A voice that failed the gate of `experiment=finetune`, or measured worse than its source voice, is
    exported only with `force`.
    """
    run_dir = Path(run_dir).expanduser()
    out_dir = Path(out_dir).expanduser()
    run_directory = RunDirectory(run_dir)
    run = FinishedRun(".", run_directory, run_directory.read_finished_summary())
    gate = run.summary["gate"] if run.summary["task"] == "finetune" else None
    is_rejected = gate is not None and gate["kept"] == RELEASED
    message = None
    if gate and is_rejected:
        message = f"The trained voice in {run_dir} failed the gate: {describe_rejection(gate)}."
    elif run.regressions:
        message = f"The voice in {run_dir} measured worse than its source: {describe_regressions(run.regressions)}."
    if message:
        if not force:
            raise UserError(f"{message} Pass --force (force=True in Python) to export it anyway.")
        logger.warning(message)
    with stage_directory(out_dir, "the export") as staging_directory:
        from tailtune.voices.load import load_run  # imports torch, which a refusal does not need

        voice = load_run(run_dir, source, before_gate=is_rejected)
        try:
            model_path = voice.export(staging_directory)
        except (RuntimeError, SafetensorError) as error:  # torch and safetensors raise these instead of OSError
            raise UserError(
                f"Cannot write the export to {out_dir}: {error}. Check the free disk space, and repeat the command."
            ) from error
    return out_dir / model_path.relative_to(staging_directory)
