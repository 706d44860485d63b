"""A run directory is reused only for the same inputs."""

import shutil
import zipfile

import pytest

from helpers.commands import read_summary, run_failing_command
from helpers.fakes import HashRuler
from tailtune.cli.main import main
from tailtune.errors import UserError
from tailtune.probing.words import assign_split
from tailtune.settings import Probe
from tailtune.tasks.audit import audit_letters


class SilentRecognizer:
    english_only = False
    window = 30.0

    def __init__(self, name):
        self.name = name
        self.identity = name

    def transcribe(self, clips, language, compute):
        return [""] * len(clips)


def load_silent_recognizers(**_):
    return {role: SilentRecognizer(role) for role in "ABC"}


@pytest.mark.slow
def test_run_directory_rejects_changed_reserve_words(tiny_commands, tiny_inputs, tmp_path, capsys):
    command = [*tiny_commands["e4"], f"run_dir={tmp_path}/run", f"probe.word_list={tmp_path}/words.txt"]
    words = (tiny_inputs / "words.txt").read_text().split()
    (tmp_path / "words.txt").write_text("\n".join(words))
    main(command)
    reserve_words = [word for word in words if assign_split(word) == "reserve"]
    (tmp_path / "words.txt").write_text("\n".join(word for word in words if word not in reserve_words[:30]))
    assert "holds another run" in run_failing_command(command, capsys)


@pytest.mark.slow
def test_run_directory_rejects_changed_watch_corpus(tiny_commands, tiny_inputs, tmp_path, capsys):
    corpus_directory = shutil.copytree(tiny_inputs / "corpus", tmp_path / "corpus")
    command = [*tiny_commands["e2"], f"run_dir={tmp_path}/run", "watch=words", f"watch.root={corpus_directory}"]
    command += ["watch.format=ljspeech", f"watch.recognisers._target_={__name__}.load_silent_recognizers"]
    main(command)
    main(command)
    assert "finished already" in capsys.readouterr().err
    shutil.copy(corpus_directory / "wavs" / "0.wav", corpus_directory / "wavs" / "1.wav")
    assert "holds another run" in run_failing_command(command, capsys)


def test_run_directory_rejects_voice_edited_in_python(tiny_voice, tiny_inputs, make_tiny_job, tmp_path):
    job = make_tiny_job(tmp_path)
    probe = Probe(screening_words=1, word_list=tiny_inputs / "words.txt")
    audit_letters(job, tiny_voice, [HashRuler()], probe)
    edited_voice = tiny_voice.copy_with_rows({"m": tiny_voice.get_rows(["f"])[0]})
    with pytest.raises(UserError, match="holds another run"):
        audit_letters(job, edited_voice, [HashRuler()], probe)


@pytest.mark.slow
def test_commands_ignore_file_manager_metadata_in_run_directory(tiny_commands, tmp_path):
    apple_double_magic = b"\0\5\26\7"
    for name in (".DS_Store", "._summary.json", "Thumbs.db"):
        (tmp_path / name).write_bytes(apple_double_magic)
    main([*tiny_commands["letters"], f"run_dir={tmp_path}"])
    assert read_summary(tmp_path)["status"] == "finished"

    (tmp_path / "floors" / "._wav2vec2.parquet").write_bytes(apple_double_magic)
    main([*tiny_commands["letters"], f"run_dir={tmp_path}-next", f"floor={tmp_path}", "dry_run=true"])
    main(["report", str(tmp_path), "--bundle", f"{tmp_path}.zip"])
    assert zipfile.is_zipfile(f"{tmp_path}.zip")
