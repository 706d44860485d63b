"""Loading a trainable voice from a pretrained model or from a finished training run."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from tailtune.arguments import validate_arguments
from tailtune.errors import UserError
from tailtune.storage.run_directory import RunDirectory
from tailtune.trees import convert_to_json
from tailtune.voices.relocation import find_parent_run, list_voice_sources, make_absolute
from tailtune.voices.run_changes import RunChanges, apply_changes, read_changes
from tailtune.voices.trainable import TrainableVoice

_LOADERS = {
    "piper": "vits.piper:load_piper",
    "mms": "vits.mms:load_mms",
    "coqui": "vits.coqui:load_coqui",
    "f5": "f5.files:load_f5",
}
_PATH_OPTIONS = ("source", "reference", "vocoder")


def load_voice(source: str | Path = "en_US-ljspeech-medium", format: str = "piper", **options: Any) -> TrainableVoice:
    """Load a voice. `source` is a model name or path that the loader of `format` accepts, or a run directory.

    `options` are the loader's other arguments, such as `speaker`. With a run, they must select the voice it trained.
    """
    path = Path(source).expanduser()
    if not RunDirectory(path).exists():
        return _load_pretrained(source, format, **options)
    overrides = {name: value for name, value in options.items() if value is not None}
    if format != "piper":  # the default, which does not show that the user chose a format
        overrides["format"] = format
    return _load_finetuned(read_changes(path), None, overrides)


def load_run(run_dir: Path | str, source: str | Path | None = None, before_gate: bool = False) -> TrainableVoice:
    """Load a run's final voice. `source` is the new path of the voice or run that it started from, if that moved.

    With `before_gate`, load the voice that `experiment=finetune` trained, whether or not its gate kept it.
    """
    return _load_finetuned(read_changes(Path(run_dir).expanduser(), before_gate), source, {})


def _get_loader(format: str) -> Callable[..., TrainableVoice]:
    if format not in _LOADERS:
        raise UserError(f"voice.format is {format}, and must be one of {list(_LOADERS)}.")
    return pkgutil.resolve_name(f"tailtune.voices.{_LOADERS[format]}")


def _load_pretrained(source: str | Path, format: str, **options: Any) -> TrainableVoice:
    """Call the loader of `format`, and record its arguments in `voice.origin` with absolute paths."""
    loader = _get_loader(format)
    voice = loader(source, **validate_arguments(loader, options, "voice"))
    origin = {"source": source, **options, "format": format}
    for name in _PATH_OPTIONS:
        if origin.get(name) and (path := Path(origin[name]).expanduser()).exists():
            origin[name] = make_absolute(path)
    voice.origin = convert_to_json(origin)
    return voice


def _load_finetuned(changes: RunChanges, source: str | Path | None, overrides: Mapping[str, Any]) -> TrainableVoice:
    # Version 0.1.0 stored only the difference from the parent run, whose directory is then the `origin`.
    chain = [changes]
    while "format" not in chain[0].header["origin"]:
        chain.insert(0, find_parent_run(chain[0], source))
    voice = _load_original(chain[0], source, overrides)
    apply_changes(voice, chain)
    run_directory = changes.run_directory.resolve()
    voice.name = run_directory.name
    voice.origin = {"source": str(run_directory)}
    return voice


def _load_original(changes: RunChanges, source: str | Path | None, overrides: Mapping[str, Any]) -> TrainableVoice:
    """Load the pretrained voice that `changes` apply to, and verify its identity."""
    origin = changes.header["origin"]
    conflict_error = _check_overrides(changes, overrides)
    errors = []
    for candidate in list_voice_sources(changes, source):
        try:
            voice = _load_pretrained(**{**origin, **overrides, "source": candidate})
        except UserError as error:
            errors.append(error)
            continue
        if voice.identity == changes.header["identity"]:
            return voice
        mismatch = f"{candidate} is not the voice that {changes.run_directory} started from"
        errors.append(conflict_error or UserError(f"{mismatch}: its weights or config differ."))
    if errors:
        raise errors[0]
    raise UserError(
        f"The run in {changes.run_directory} started from the voice {origin['source']}, which no longer exists. "
        "Give the voice's new path with `tailtune export --source`."
    )


def _check_overrides(changes: RunChanges, overrides: Mapping[str, Any]) -> UserError | None:
    """Compare `overrides` with the run's loader options, and return None if they agree.

    Raise `UserError` for a definite conflict. Otherwise return the error to raise if the loaded voice's identity
    differs: another value, such as a speaker's index instead of its name, may select the same voice.
    """
    origin = changes.header["origin"]
    parameters = inspect.signature(_get_loader(origin["format"])).parameters
    defaults = {name: parameter.default for name, parameter in parameters.items()}
    recorded = {**defaults, **origin}
    conflicts = {name: value for name, value in convert_to_json(overrides).items() if value != recorded.get(name)}
    if not conflicts:
        return None
    details = "; ".join(f"voice.{name} is {value!r}, not {recorded.get(name)!r}" for name, value in conflicts.items())
    error = UserError(
        f"The run in {changes.run_directory} was trained with other settings: {details}. Use the run's values."
    )
    # Presets pass every default, so a default must not replace the run's value, such as its vocoder, silently.
    if any(name == "format" or value == defaults.get(name) for name, value in conflicts.items()):
        raise error
    return error
