import pandas as pd
import pytest
import soundfile

from helpers.listening_sheets import CONTROL_WORDS, make_disputed_word_run, read_key_items
from tailtune.errors import UserError
from tailtune.tasks.listening import score_answers, write_sheet


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return make_disputed_word_run(tmp_path_factory.mktemp("run"))


@pytest.fixture
def key_path(run, tmp_path):
    return write_sheet(run.path, tmp_path / "output")


def test_answer_key_groups_words_by_verdict(key_path):
    groups = {item["word"]: item["group"] for item in read_key_items(key_path)}
    assert groups == {"stile": "cleared", "phoebe": "adjudicated error", **dict.fromkeys(CONTROL_WORDS, "control")}


def test_sheet_reveals_no_word_group_or_clip_name(key_path):
    sheet_directory = key_path.with_name("sheet")
    page_items = (sheet_directory / "index.html").read_text().partition("<table>")[2]
    visible_text = page_items + (sheet_directory / "answers.csv").read_text()
    assert page_items.count("<audio") == 7
    assert [text for text in [*CONTROL_WORDS, "stile", "phoebe", "cleared", "clip-"] if text in visible_text] == []


def test_sheet_audio_has_uniform_sample_rate_and_peak(key_path):
    clips = [soundfile.read(path) for path in key_path.with_name("sheet").glob("audio/*")]
    assert len(clips) == 7
    assert len({(sample_rate, round(audio.max(), 2)) for audio, sample_rate in clips}) == 1


def test_write_sheet_rejects_non_empty_output_directory(run, key_path):
    with pytest.raises(UserError, match="not empty"):
        write_sheet(run.path, key_path.parent)


@pytest.mark.parametrize(("name", "value"), [("items", 0), ("seed", -1)])
def test_write_sheet_names_invalid_option_and_value(name, value, run, tmp_path):
    with pytest.raises(UserError, match=f"--{name} must be .*, and is {value}"):
        write_sheet(run.path, tmp_path, **{name: value})


def test_score_answers_excludes_listener_who_fails_controls(key_path, tmp_path):
    answers = pd.read_csv(key_path.with_name("sheet") / "answers.csv")
    words = {item["item"]: item["word"] for item in read_key_items(key_path)}
    answers.assign(answer=answers["item"].map(words)).to_csv(tmp_path / "correct.csv")
    answers.assign(answer="phoebe").to_csv(tmp_path / "constant.csv", sep=";")
    scores = score_answers(key_path, [tmp_path / "correct.csv", tmp_path / "constant.csv"])
    assert scores["counts"].tolist() == [True] * 7 + [False] * 7


def test_score_answers_rejects_item_of_another_sheet(key_path, tmp_path):
    (tmp_path / "other.csv").write_text("item,answer\nq0000-001,x\n")
    with pytest.raises(UserError, match=r"other\.csv:2: q0000-001 is not on this key's sheet"):
        score_answers(key_path, [tmp_path / "other.csv"])


def test_score_answers_rejects_repeated_file(key_path):
    answer_path = key_path.with_name("sheet") / "answers.csv"
    with pytest.raises(UserError, match=r"answers\.csv is listed twice"):
        score_answers(key_path, [answer_path, answer_path])
