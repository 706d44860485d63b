"""Write a blinded listening sheet for a run's disputed words or misrecognized letters, and score the answers."""

import logging
import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tailtune.analysis.intervals import estimate_clustered_proportion
from tailtune.analysis.listening import (
    CONTROL,
    is_answer_correct,
    select_letter_items,
    select_state_items,
    select_word_items,
)
from tailtune.corpora.audio import ASR_SAMPLE_RATE, read_audio, write_audio
from tailtune.corpora.delimited import read_completed_rows
from tailtune.errors import UserError
from tailtune.reporting.page import render_template
from tailtune.reporting.tables import Table, create_results_console, format_spreadsheet_csv
from tailtune.storage.files import read_json, validate_format, write_json, write_text
from tailtune.storage.hashing import compute_hash
from tailtune.storage.run_directory import RunDirectory
from tailtune.storage.staging import stage_directory

logger = logging.getLogger(__name__)

FORMAT = 1
MIN_CONTROL_ACCURACY = 0.8  # a listener with a lower accuracy on the control items is excluded
_ITEM_ID_PATTERN = re.compile(r"q[0-9a-f]{4}-\d{3,}")
_PEAK_AMPLITUDE = 0.7


def write_sheet(run_dir: Path | str, out_dir: Path | str, items: int = 60, seed: int = 0) -> Path:
    """Write `sheet/` for the listeners and the answer key `key.json` to `out_dir`. Return the answer key's path.

    The sheet has at most `items` disputed items, plus control items. `seed` determines their selection and order.
    For `experiment=finetune`, the items are target words from before and after training.
    """
    out_dir = Path(out_dir).expanduser()
    run_directory = RunDirectory(Path(run_dir).expanduser())
    summary = run_directory.read_finished_summary()
    if items < 1:
        raise UserError(f"--items must be at least 1, and is {items}.")
    if not 0 <= seed < 2**32:
        raise UserError(f"--seed must be between 0 and {2**32 - 1}, and is {seed}.")
    sheet_items = _select_items(run_directory, summary["task"], items, seed)
    answer_key = {"format": FORMAT, "language": summary["setup"]["language"], "items": sheet_items.to_dict("records")}
    with stage_directory(out_dir, "the sheet") as staging_directory:
        _write_listener_files(staging_directory / "sheet", sheet_items, run_directory.audio_directory)
        write_json(staging_directory / "key.json", answer_key)
    key_path = out_dir / "key.json"
    logger.info(f"Wrote {len(sheet_items)} items. Send {out_dir / 'sheet'} to the listeners, but not {key_path}.")
    return key_path


def _select_items(run_directory: RunDirectory, task: str, max_disputed_count: int, seed: int) -> pd.DataFrame:
    """Return the disputed and control items in random order, with their ids in the column `item`."""
    tokens = _read_saved_tokens(run_directory)
    if task != "finetune":
        tokens = _select_final_tokens(tokens)
    if tokens.empty:
        raise UserError(f"The run in {run_directory.path} has no clips of its final voice in audio/.")
    select_task_items = {"words": select_word_items, "finetune": select_state_items}.get(task, select_letter_items)
    items = select_task_items(tokens, max_disputed_count, seed)
    is_control = items["group"] == CONTROL
    if is_control.all():
        raise UserError(f"The run in {run_directory.path} has no disputed words or letters for a listening sheet.")
    if not is_control.any():
        raise UserError(
            f"With --items {max_disputed_count}, the run in {run_directory.path} has no clips left for control items. "
            "Lower --items."
        )
    items = items.sample(frac=1, random_state=seed)
    sheet_id = compute_hash(items["clip"].tolist())[:4]
    items.insert(0, "item", [f"q{sheet_id}-{number:03d}" for number in range(1, len(items) + 1)])
    return items


def _read_saved_tokens(run_directory: RunDirectory) -> pd.DataFrame:
    """Return the tokens whose clips were saved, without selection words."""
    tokens = run_directory.read_tokens()
    saved_clips = [path.stem for path in run_directory.audio_directory.glob("*.flac")]
    tokens = tokens[tokens["clip"].isin(saved_clips)]
    return tokens[tokens["split"] != "selection"] if "split" in tokens else tokens


def _select_final_tokens(tokens: pd.DataFrame) -> pd.DataFrame:
    """Return the tokens of the voice's final state."""
    if "split" in tokens:
        tokens = tokens[tokens["update"] == tokens["update"].max()]
    if "state" in tokens:
        tokens = tokens[tokens["state"] == "kept"]
    return tokens


def _write_listener_files(sheet_directory: Path, items: pd.DataFrame, audio_directory: Path) -> None:
    for item in items.itertuples():
        # Equalize the sample rate and the peak level, which would otherwise identify the human recordings.
        audio = read_audio(audio_directory / f"{item.clip}.flac", ASR_SAMPLE_RATE)
        normalized_audio = audio * _PEAK_AMPLITUDE / max(abs(audio).max(), 1e-3)
        write_audio(sheet_directory / "audio" / f"{item.item}.wav", normalized_audio, ASR_SAMPLE_RATE)
    prompts = items[["item", "prompt"]]
    # Listeners fill this file in with a spreadsheet, which needs the byte order mark to read it as UTF-8.
    write_text(sheet_directory / "answers.csv", "\ufeff" + format_spreadsheet_csv(prompts.assign(answer="")))
    write_text(sheet_directory / "index.html", render_template("sheet.html", items=prompts.to_dict("records")))


def score_answers(key_path: Path | str, answers: Sequence[Path | str]) -> pd.DataFrame:
    """Print the listeners' accuracy on each group of items, and return a table with a row per answer.

    `answers` has one file per listener. In the table, `heard` is whether the answer is correct, and `counts` is whether
    its listener reached `MIN_CONTROL_ACCURACY`. It is also written to `<key stem>-scores.csv`, next to `key_path`.
    """
    key_path = Path(key_path).expanduser()
    answer_paths = [Path(path).expanduser() for path in answers]
    answer_key = read_json(key_path)
    validate_format(answer_key if isinstance(answer_key, dict) else {}, FORMAT, "listening key", key_path)
    items = {item["item"]: item for item in answer_key["items"]}
    _require_distinct_files(answer_paths)
    scores = pd.DataFrame([row for path in answer_paths for row in _score_file(path, items, answer_key["language"])])
    control_accuracies = _compute_control_accuracies(scores, items)
    scores["counts"] = scores["listener"].map(control_accuracies >= MIN_CONTROL_ACCURACY)

    console = create_results_console()
    _build_listener_table(control_accuracies).print(console)
    _build_group_table(scores[scores["counts"]]).print(console)
    scores_path = key_path.with_name(f"{key_path.stem}-scores.csv")
    _write_scores(scores_path, scores)
    logger.info(f"Scores of all answers: {scores_path}")
    return scores


def _require_distinct_files(answer_paths: Sequence[Path]) -> None:
    resolved_paths = [path.resolve() for path in answer_paths]
    for path in resolved_paths:
        if resolved_paths.count(path) > 1:
            raise UserError(f"The answer file {path} is listed twice. Pass one file per listener.")


def _score_file(path: Path, items: Mapping[str, Mapping[str, str]], language: str) -> Iterator[dict[str, Any]]:
    """Yield a row for each item that the listener's file `path` answers, in the order of `items`."""
    answers = _read_answers(path, items.keys())
    for item_id, item in items.items():
        if item_id in answers:
            is_correct = is_answer_correct(item["word"], item["letter"], answers[item_id], language)
            yield {"listener": str(path), **item, "answer": answers[item_id], "heard": is_correct}


def _read_answers(path: Path, item_ids: Collection[str]) -> dict[str, str]:
    """Return the non-empty answers in `path` by item id."""
    answers: dict[str, str] = {}
    for row in read_completed_rows(path, {"audio": ("item",), "text": ("answer",)}, _ITEM_ID_PATTERN):
        item_id = row.fields["audio"]
        answer = row.fields["text"]
        if item_id not in item_ids:
            raise UserError(f"{row.origin}: {item_id} is not on this key's sheet. Pass that sheet's key.json.")
        if answer and answers.setdefault(item_id, answer) != answer:
            raise UserError(
                f"{row.origin}: {item_id} has two answers, {answers[item_id]!r} and {answer!r}. "
                "Keep one, and use one file per listener."
            )
    if not answers:
        raise UserError(f"{path} has no answers. Fill in its `answer` column.")
    if len(answers) < len(item_ids):
        logger.warning(f"{path} leaves {len(item_ids) - len(answers)} of {len(item_ids)} items unanswered.")
    return answers


def _compute_control_accuracies(scores: pd.DataFrame, items: Mapping[str, Mapping[str, str]]) -> pd.Series:
    """Return the proportion of correct control items by listener. An unanswered control item is incorrect."""
    control_count = sum(item["group"] == CONTROL for item in items.values())
    correct_counts = scores[scores["group"] == CONTROL].groupby("listener")["heard"].sum()
    return correct_counts.reindex(scores["listener"].unique(), fill_value=0) / control_count


def _build_listener_table(control_accuracies: pd.Series) -> Table:
    rows = [
        {"listener": listener, "controls": accuracy, "counts": accuracy >= MIN_CONTROL_ACCURACY}
        for listener, accuracy in control_accuracies.items()
    ]
    return Table("", f"Accuracy on control items. Listeners below {MIN_CONTROL_ACCURACY:.0%} are excluded", rows)


def _build_group_table(scores: pd.DataFrame) -> Table:
    """Tabulate the accuracy on each group of items, with the answers to one item as a cluster."""
    rows = []
    for group, group_scores in scores.groupby("group"):
        item_totals = group_scores.groupby("item")["heard"].agg(["sum", "size"])
        accuracy = estimate_clustered_proportion(item_totals["sum"], item_totals["size"])
        rows.append({"group": group, "items": len(item_totals), "heard": accuracy})
    return Table("", "Answers that match the word or letter, in percent with 95% intervals", rows)


def _write_scores(path: Path, scores: pd.DataFrame) -> None:
    """Write `scores` to `path`. An existing file is replaced only if it has the header row of a score table."""
    header = format_spreadsheet_csv(scores.head(0)).encode()
    if path.exists() and not path.read_bytes().removeprefix(BOM_UTF8).startswith(header):
        raise UserError(f"{path} exists, and tailtune did not write it. Move or rename it, and repeat the command.")
    write_text(path, format_spreadsheet_csv(scores))
