"""Listening sheets from the command line to the scores. The answers are scripted."""

import pandas as pd
import pytest

from helpers.browser import open_page
from helpers.listening_sheets import make_disputed_word_run, read_key_items
from tailtune.cli.main import main
from tailtune.tasks.listening import score_answers, write_sheet


def test_answers_downloaded_after_page_reload_are_scored(tmp_path):
    run = make_disputed_word_run(tmp_path / "run")
    main(["listening", "sheet", str(run.path), str(tmp_path / "output")])
    key_path = tmp_path / "output" / "key.json"
    disputed_answers = {"stile": "Style!", "phoebe": '=f, "uby'}
    with open_page(tmp_path / "output" / "sheet" / "index.html") as page:
        for item in read_key_items(key_path):
            page.fill(f"[name={item['item']}]", disputed_answers.get(item["word"], item["word"]))
        page.reload()
        with page.expect_download() as download:
            page.click("button")
        download.value.save_as(tmp_path / "answers.csv")
    scores = score_answers(key_path, [tmp_path / "answers.csv"])
    assert scores["counts"].tolist() == [True] * 7
    assert scores.groupby("group")["heard"].mean().to_dict() == {"adjudicated error": 0, "cleared": 1, "control": 1}


@pytest.mark.slow
def test_sheet_of_training_run_has_misrecognized_letters_and_controls(e2_run, tmp_path):
    items = pd.DataFrame(read_key_items(write_sheet(e2_run, tmp_path, items=3)))
    assert items["group"].value_counts()["wrong"] == 3
    assert set(items.query("group == 'control'")["letter"]) == {"f"}
    assert set(items["prompt"]) <= {"_____ again", "say _____ again"}
