"""Commands with and without PocketSphinx, which the optional extra `words` installs."""

import sys

import pytest

from helpers.commands import run_failing_command
from tailtune.cli.main import main
from tailtune.compute import CPU_FP32
from tailtune.corpora.audio import ASR_SAMPLE_RATE, read_audio
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.recognisers.load import load_recognisers


@pytest.fixture
def commands_without_extra(tiny_commands, tiny_inputs, tmp_path, monkeypatch):
    """Return command lines by the group that selects the default recognizers, with PocketSphinx hidden."""
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    corpus_directory = tiny_inputs / "corpus"
    evaluation = [
        "evaluate",
        "task=words",
        "voice=mms",
        f"voice.source={tiny_inputs / 'voice'}",
        "corpus=ljspeech",
        f"corpus.root={corpus_directory}",
        f"cache_dir={tiny_inputs / 'cache'}",
        "logger=none",
    ]
    training = [*tiny_commands["e2"], "watch=words", f"watch.root={corpus_directory}", "watch.format=ljspeech"]
    run_directory = f"run_dir={tmp_path / 'run'}"
    return {"task": [*evaluation, run_directory], "watch": [*training, run_directory]}


@pytest.mark.parametrize("dry_run", ["false", "true"])
@pytest.mark.parametrize(("group", "config_key"), [("task", "recognisers.b"), ("watch", "watch.recognisers.b")])
def test_command_without_extra_fails_before_writing_run(
    group, config_key, dry_run, commands_without_extra, tmp_path, capsys
):
    errors = run_failing_command([*commands_without_extra[group], f"dry_run={dry_run}"], capsys)
    assert "needs the extra words" in errors
    assert config_key in errors
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("group", "config_key"), [("task", "recognisers.b"), ("watch", "watch.recognisers.b")])
def test_command_without_extra_accepts_other_recognizer(group, config_key, commands_without_extra, capsys):
    prefix = config_key.removesuffix(".b")
    overrides = [f"{prefix}.{role}=missing/{role}" for role in "abc"]  # a dry run neither downloads nor loads these
    main([*commands_without_extra[group], *overrides, "dry_run=true"])
    assert "To download: missing/a, missing/b, missing/c" in capsys.readouterr().out


def test_pocketsphinx_transcribes_speech_with_extra(data):
    utterances = read_ljspeech(data / "speech" / "LJSpeech-1.1").utterances
    (path,) = (utterance.audio for utterance in utterances if utterance.text == "in being comparatively modern.")
    (transcript,) = load_recognisers()["B"].transcribe([read_audio(path, ASR_SAMPLE_RATE)], "en", CPU_FP32)
    assert "comparatively" in transcript
