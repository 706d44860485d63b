"""Validation of the audio files of `voice=folder`."""

import csv
import re

import numpy as np
import pytest
import soundfile

from tailtune.cli.main import main

TONE = 0.3 * np.sin(np.arange(16_000) / 5)


@pytest.fixture
def item_paths(tmp_path, monkeypatch):
    """Write an audible file for each item of a small audit, and return the paths."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words.txt").write_text("\n".join(["map", "lamp", "palm", "plum", "pile", "mile", "maple", "pool"]))
    run_evaluate("task=items", "run_dir=items")
    with (tmp_path / "items" / "items.csv").open(encoding="utf-8-sig") as file:
        paths = [tmp_path / "audio" / f"{row['id']}.wav" for row in csv.DictReader(file)]
    paths[0].parent.mkdir()
    for path in paths:
        soundfile.write(path, TONE, 16_000)
    return paths


def run_evaluate(*overrides):
    main(["evaluate", "probe.word_list=words.txt", "logger=none", "cache_dir=cache", *overrides])


def test_cli_names_invalid_audio_files_before_run_starts(item_paths, tmp_path, capsys):
    silent, constant, empty, undecodable, duplicated = item_paths[:5]
    soundfile.write(silent, 0 * TONE, 16_000)
    soundfile.write(constant, 0 * TONE + 0.1, 16_000)
    empty.write_bytes(b"")
    undecodable.write_bytes(b"<html>Error</html>")
    soundfile.write(duplicated.with_suffix(".flac"), TONE, 16_000)
    with pytest.raises(SystemExit):
        run_evaluate("voice=folder", "voice.source=audio", "run_dir=run")
    message = capsys.readouterr().err
    assert f"{silent.name} is silent" in message
    assert f"{constant.name} is silent" in message
    assert f"{empty.name} is empty" in message
    assert f"{undecodable.name} is unreadable" in message
    assert f"{duplicated.stem}.flac and " in message
    assert f"{duplicated.name} have the same name" in message
    assert not (tmp_path / "run").exists()


def test_cli_accepts_mixed_case_suffix_and_ignores_macos_metadata(item_paths, capsys):
    item_paths[0].rename(item_paths[0].with_suffix(".Wav"))
    for name in (f"._{item_paths[1].name}", ".DS_Store"):
        item_paths[1].with_name(name).write_bytes(b"\x00\x05\x16\x07")
    run_evaluate("voice=folder", "voice.source=audio", "run_dir=run", "dry_run=true")
    assert re.search(r"\baudio would \w+ ", capsys.readouterr().out)
