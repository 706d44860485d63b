"""The argparse parser of the `tailtune` command."""

from argparse import ArgumentParser
from pathlib import Path
from typing import get_args

from tailtune.cli import commands
from tailtune.settings import CorpusFormat

# Hydra parses the arguments of these commands. The parser only lists them in `--help`.
HYDRA_COMMANDS = {
    "train": "run a finetuning experiment or a sweep",
    "evaluate": "score a TTS model's letters or words, or measure a human baseline",
}


def build_parser() -> ArgumentParser:
    """Build the parser, which stores the selected command's function as `handler`."""
    parser = ArgumentParser(
        prog="tailtune", description="Find the letters that a text-to-speech model mispronounces, and finetune them."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in HYDRA_COMMANDS.items():
        subparsers.add_parser(name, help=summary)
    for name, summary, add_arguments in (
        ("report", "write the tables, plots and HTML report of a run or a sweep", _add_report_arguments),
        ("export", "write a run's final model in the pretrained model's format", _add_export_arguments),
        ("listening", "write a blinded listening test, or score its answers", _add_listening_arguments),
        ("plan", "freeze or verify a pre-registered experiment plan", _add_plan_arguments),
        ("ruler", "fit a phone recognizer on a corpus of human speech", _add_ruler_arguments),
    ):
        add_arguments(subparsers.add_parser(name, help=summary, description=summary))
    return parser


def _add_report_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, metavar="DIRECTORY", help="directory of a run or a sweep")
    parser.add_argument(
        "--bundle", type=Path, metavar="ZIP_FILE", help="also write an archive of the results, with checksums"
    )
    parser.set_defaults(handler=commands.handle_report)


def _add_export_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("run_dir", type=Path, metavar="RUN_DIR", help="directory of a finished training run")
    parser.add_argument("out_dir", type=Path, metavar="OUTPUT_DIR", help="new or empty directory for the model")
    parser.add_argument(
        "--source", metavar="PATH", help="current path of the model or run that training started from, if it has moved"
    )
    parser.add_argument("--force", action="store_true", help="export even if the model scored worse after training")
    parser.set_defaults(handler=commands.handle_export)


def _add_listening_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    sheet = actions.add_parser("sheet", help="write a listening test of the words or letters that a run scored wrong")
    sheet.add_argument("run_dir", type=Path, metavar="RUN_DIR", help="directory of a finished run")
    sheet.add_argument(
        "out_dir",
        type=Path,
        metavar="OUTPUT_DIR",
        help="new or empty directory for sheet/ (give it to the listeners) and key.json (keep it private)",
    )
    sheet.add_argument(
        "--items",
        type=int,
        default=60,
        metavar="COUNT",
        help="maximum number of test items, not counting the control items (default: %(default)s)",
    )
    sheet.add_argument("--seed", type=int, default=0, help="seed for sampling and shuffling (default: %(default)s)")
    sheet.set_defaults(handler=commands.handle_listening_sheet)

    score = actions.add_parser("score", help="score the listeners' answers")
    score.add_argument("answer_key", type=Path, metavar="KEY_FILE", help="key.json from `tailtune listening sheet`")
    score.add_argument("answers", type=Path, nargs="+", metavar="ANSWER_FILE", help="one CSV file per listener")
    score.set_defaults(handler=commands.handle_listening_score)


def _add_plan_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=["freeze", "verify"],
        help="freeze appends the plan's hashes to PLAN_FILE.log; verify compares them with the latest entry",
    )
    parser.add_argument("plan", type=Path, metavar="PLAN_FILE", help="YAML or text file")
    parser.add_argument("--reason", default="", metavar="TEXT", help="reason for amending a frozen plan")
    parser.set_defaults(handler=commands.handle_plan)


def _add_ruler_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["fit"], help="train a CTC head on a frozen speech encoder")
    parser.add_argument("root", type=Path, metavar="CORPUS_PATH", help="directory or table file of the corpus")
    parser.add_argument("out", type=Path, metavar="OUTPUT_FILE", help="new .safetensors file for the head")
    parser.add_argument(
        "--corpus", default="librispeech", choices=get_args(CorpusFormat), help="corpus format (default: %(default)s)"
    )
    parser.add_argument("--skip-bad", action="store_true", help="skip utterances that fail validation")
    parser.add_argument("--language", metavar="CODE", help="espeak-ng language code of the corpus")
    parser.add_argument("--encoder", metavar="MODEL", help="wav2vec2-like or Whisper model, by Hub name or directory")
    parser.add_argument("--layers", type=int, nargs="+", metavar="INDEX", help="encoder layers that the head reads")
    parser.add_argument(
        "--hidden", type=int, metavar="CHANNELS", help="channels of the head's convolution; 0 for a linear head"
    )
    parser.add_argument("--minutes", type=float, help="maximum duration of speech to use")
    parser.add_argument("--epochs", type=int, metavar="COUNT", help="number of training epochs")
    parser.add_argument("--seed", type=int, help="seed for sampling utterances and for training")
    parser.set_defaults(handler=commands.handle_ruler_fit)
