"""`task=letters`, `task=missing_rows` and `task=items`. Fault detection is tested on real weights, and is slow."""

from dataclasses import replace

import pandas as pd
import pytest
import torch

from helpers.browser import open_page
from helpers.commands import read_summary
from helpers.fakes import HashRuler
from helpers.verifier_inputs import write_tone
from tailtune.compute import CPU_FP32
from tailtune.corpora.audio import write_audio
from tailtune.errors import UserError
from tailtune.settings import Probe, RowRepair
from tailtune.tasks.audit import audit_letters, list_missing_rows, write_items
from tailtune.tasks.e4 import _read_failing_letters
from tailtune.voices.base import Line
from tailtune.voices.folder import FolderVoice


@pytest.fixture(scope="module")
def tiny_probe(tiny_inputs):
    return Probe(word_list=tiny_inputs / "words.txt", screening_words=2)


@pytest.fixture(scope="module")
def tiny_voice_without_m(tiny_voice):
    edited_voice = tiny_voice.copy_with_rows({})
    del edited_voice.front_end.vocabulary["m"]
    return edited_voice


@pytest.fixture(scope="module")
def tiny_audit_directory(tiny_voice_without_m, tiny_probe, make_tiny_job, tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    training_text = directory / "metadata.csv"
    training_text.write_text("0|a fine lemon\n" * 60 + "1|Five\n")
    audit_letters(make_tiny_job(directory / "audit"), tiny_voice_without_m, [HashRuler()], tiny_probe, training_text)
    return directory / "audit"


@pytest.fixture(scope="module")
def word_list_path(word_selector, tmp_path_factory):
    """Words with few distinct consonants, so that a small audit has enough words for each letter."""
    path = tmp_path_factory.mktemp("words") / "words.txt"
    path.write_text("\n".join(word for word in word_selector.words if set(word) <= set("aeioufmvlpt")))
    return path


@pytest.fixture(scope="module")
def damaged_voice(voice):
    """Return the default voice with a zero embedding for f, and none for v."""
    edited_voice = voice.copy_with_rows({"f": torch.zeros(192)})
    del edited_voice.front_end.vocabulary["v"]
    return edited_voice


@pytest.fixture(scope="module")
def audit_directory(damaged_voice, ruler, word_list_path, make_job, tmp_path_factory):
    run_directory = tmp_path_factory.mktemp("runs") / "audit"
    audit_letters(make_job(run_directory), damaged_voice, [ruler], Probe(word_list=word_list_path, screening_words=4))
    return run_directory


def test_audit_reports_missing_row_as_failing_letter(tiny_audit_directory):
    summary = read_summary(tiny_audit_directory)
    assert summary["missing_rows"] == ["m"]
    assert summary["missing_row_letters"] == {"m": ["m"]}
    assert "m" in summary["failing_letters"]


def test_audit_assigns_one_verdict_to_each_cell(tiny_audit_directory):
    summary = read_summary(tiny_audit_directory)
    cell_counts = [summary[f"{verdict}_cells"] for verdict in ("failing", "passing", "undecided", "unjudgeable")]
    assert summary["cells"] == sum(cell_counts) > 0


def test_audit_stores_letter_counts_of_training_text(tiny_audit_directory):
    assert read_summary(tiny_audit_directory)["training_letters"] == {"f": 61, "l": 60, "m": 60, "n": 120, "v": 1}


def test_audit_writes_report_tables_and_figures(tiny_audit_directory):
    file_names = {path.name for path in (tiny_audit_directory / "report").iterdir()}
    assert {"cells.csv", "onset.png", "rarity.pdf", "heat_map.png"} <= file_names


def test_row_repair_reads_failing_letters_from_audit(tiny_audit_directory, tiny_voice_without_m, make_tiny_job):
    job = make_tiny_job(tiny_audit_directory)
    letters = _read_failing_letters(RowRepair(audit=tiny_audit_directory), job, tiny_voice_without_m)
    assert letters == read_summary(tiny_audit_directory)["failing_letters"]


def test_row_repair_rejects_audit_of_other_voice(tiny_audit_directory, tiny_voice, make_tiny_job):
    other_voice = replace(tiny_voice.copy_with_rows({}), identity="other")
    with pytest.raises(UserError, match="is of another voice"):
        _read_failing_letters(RowRepair(audit=tiny_audit_directory), make_tiny_job(tiny_audit_directory), other_voice)


def test_list_missing_rows_needs_no_synthesis(
    tiny_voice, tiny_voice_without_m, tiny_probe, make_tiny_job, tmp_path, monkeypatch
):
    monkeypatch.setattr(type(tiny_voice), "synthesize_batch", None)
    job = make_tiny_job(tmp_path)
    assert list_missing_rows(job, tiny_voice, tiny_probe) == {}
    assert list_missing_rows(job, tiny_voice_without_m, tiny_probe) == {"m": ["m"]}


def test_audit_rejects_audio_directory_with_missing_item(tiny_probe, make_tiny_job, tmp_path):
    items_path = write_items(make_tiny_job(tmp_path / "items"), tiny_probe)
    missing_id, *other_ids = pd.read_csv(items_path)["id"]
    for item_id in other_ids:
        write_tone(tmp_path / "audio" / f"{item_id}.wav", 8000)
    with pytest.raises(UserError, match=f"items, such as:\n  {missing_id}"):
        audit_letters(make_tiny_job(tmp_path / "audit"), FolderVoice(tmp_path / "audio"), [HashRuler()], tiny_probe)


@pytest.mark.slow
def test_audit_finds_exactly_the_damaged_letters(audit_directory):
    summary = read_summary(audit_directory)
    assert summary["failing_letters"] == ["f", "v"]
    assert summary["missing_row_letters"] == {"v": ["v"]}


@pytest.mark.slow
def test_report_page_highlights_failing_cells_and_lists_their_audio(audit_directory):
    with open_page(audit_directory / "report.html") as page:
        failing_cells = page.locator(".explorer .fails")
        assert failing_cells.count() == read_summary(audit_directory)["failing_cells"] > 0
        failing_cells.first.click()
        assert page.locator("select.letter").input_value() == "f"
        assert page.locator(".words audio").count() == 4


@pytest.mark.slow
def test_list_missing_rows_finds_only_deleted_phoneme_of_default_voice(voice, damaged_voice, make_job, tmp_path):
    assert list_missing_rows(make_job(tmp_path), voice) == {}
    assert list_missing_rows(make_job(tmp_path), damaged_voice) == {"v": ["v"]}


@pytest.mark.slow
def test_audit_finds_omitted_letter_in_external_audio(voice, ruler, word_list_path, make_job, tmp_path):
    probe = Probe(word_list=word_list_path, screening_words=2)
    items = pd.read_csv(write_items(make_job(tmp_path / "items"), probe))
    lines = [Line(text.replace("m", "")) for text in items["text"]]
    for item_id, waveform in zip(items["id"], voice.synthesize_batch(lines, CPU_FP32).to_clips(), strict=True):
        write_audio(tmp_path / "audio" / f"{item_id}.wav", waveform, voice.sample_rate)
    summary = audit_letters(make_job(tmp_path / "audit"), FolderVoice(tmp_path / "audio"), [ruler], probe)
    assert "m" in summary["failing_letters"]
