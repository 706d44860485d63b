"""The command that an audit recommends next."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

from tailtune.cli.jobs import Config
from tailtune.cli.overrides import get_override_key

_VITS_FORMATS = ("piper", "mms", "coqui")
_SHARED_GROUPS = ("voice", "ruler", "language", "floor", "fleurs_root", "cache_dir")
_SHARED_PROBE_KEYS = ("probe.word_list", "probe.frames")


def format_finetuning_command(program: str, config: Config, overrides: Sequence[str]) -> str | None:
    """Return the shell command that finetunes the voice of a finished audit, or None for any other job.

    `program` is `sys.argv[0]`. The command repeats the `overrides` that select the voice and its scoring.
    """
    if config["task"] != "letters" or config["dry_run"] or config["voice"].get("format") not in _VITS_FORMATS:
        return None
    words = ["python", "train.py"] if Path(program).name == "evaluate.py" else ["tailtune", "train"]
    words += ["experiment=finetune", "recipe=asr_guided"]
    for override in overrides:
        key = get_override_key(override)
        if key.partition(".")[0] in _SHARED_GROUPS or key in _SHARED_PROBE_KEYS:
            words.append(override)
    if config["language"].lower() != "en-us":
        words.append("recipe.critic=YOUR_WHISPER_HEAD.safetensors")
    audit_directory = str(config["run_dir"])
    if any(character in audit_directory for character in ",='\"{}[]()"):  # Hydra's grammar would interpret these
        audit_directory = QuotedString(audit_directory, Quote.single).with_quotes()
    return shlex.join([*words, f"intervention.audit={audit_directory}"])
