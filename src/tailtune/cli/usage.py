"""The `--help` text of `train` and `evaluate`, built from the first comment of each preset."""

from pathlib import Path

from tailtune.presets import CONFIG_DIRECTORY, GROUPS_BY_COMMAND

_EXAMPLES = {
    "train": [
        "",
        "recipe=lora callbacks=early_stopping trainer.gradient_clip_val=1 logger=tensorboard",
        "-m experiment=e2 recipe=standard,row_lr seed=0,1,2,3",
    ],
    "evaluate": ["voice.source=en_US-john-medium", "task=words corpus=ljspeech corpus.root=my-recordings"],
}
_GROUP_HEADINGS = {
    "callbacks": "Lightning callbacks",
    "corpus": "Speech or text dataset",
    "experiment": "Complete experiment, which sets the defaults of the other groups",
    "intervention": "Target symbols, and how they are changed before training",
    "launcher": "Parallel execution of a sweep",
    "logger": "Experiment tracker",
    "optimizer": "Optimizer",
    "probe": "Words that are synthesized to score pronunciation",
    "recipe": "Trained weights, losses and learning rates",
    "recognisers": "Three speech recognizers for task=words",
    "ruler": "Phone recognizer that scores pronunciation",
    "scheduler": "Learning-rate scheduler",
    "task": "Evaluation to run",
    "voice": "Text-to-speech model",
    "watch": "Additional validation during training",
}
_OPTIONS = """\
options:
  -m                sweep over comma-separated values
  dry_run=true      validate the config and data, print what the job would do, and exit
  --cfg job         print the composed config, and exit
  --config-dir DIR  also search DIR for presets, such as DIR/recipe/mine.yaml, and for their Python modules"""


def format_usage(command: str) -> str:
    """Return the help text of `command`: examples, each config group with its presets, and options."""
    lines = [f"usage: tailtune {command} [-m] [GROUP=PRESET ...] [KEY=VALUE ...]", "", "examples:"]
    lines += [f"  tailtune {command} {example}".rstrip() for example in _EXAMPLES[command]]
    for group in GROUPS_BY_COMMAND[command]:
        lines += ["", f"{_GROUP_HEADINGS[group]} ({group}=PRESET):"]
        preset_paths = sorted((CONFIG_DIRECTORY / group).glob("*.yaml"))
        lines += [f"  {path.stem:<18}{_read_first_comment(path)}" for path in preset_paths]
    return "\n".join([*lines, "", _OPTIONS])


def _read_first_comment(preset_path: Path) -> str:
    lines = preset_path.read_text(encoding="utf-8").splitlines()
    return next(line for line in lines if "@package" not in line).removeprefix("# ")
