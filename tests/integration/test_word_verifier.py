"""`task=words` and `watch=words`, on a tiny voice and scripted recognizers."""

import zipfile

import pandas as pd
import pytest

from helpers.commands import read_summary, run_failing_command
from helpers.kokoro_graph import save_kokoro_graph
from helpers.verifier_inputs import (
    TEXTS,
    ScriptedRecognizer,
    create_scripted_recognizers,
    write_tone,
    write_tone_corpus,
)
from tailtune.cli.main import main
from tailtune.errors import UserError
from tailtune.probing.verifier import Verifier
from tailtune.recognisers.file import TranscriptFile
from tailtune.reporting.report import report
from tailtune.settings import Recipe, Words
from tailtune.tasks.words import verify_words, write_sentences
from tailtune.training.watch import WordErrorValidationConfig
from tailtune.voices.folder import FolderVoice


@pytest.fixture
def corpus(tmp_path):
    return write_tone_corpus(tmp_path / "corpus", TEXTS)


@pytest.fixture
def recognizers():
    return create_scripted_recognizers()


@pytest.fixture
def edited_voice(tiny_voice):
    """Return the tiny voice with another embedding for w, which occurs in each of `TEXTS`."""
    return tiny_voice.copy_with_rows({"w": tiny_voice.get_rows(["v"])[0]})


@pytest.fixture
def run_verifier(tiny_voice, recognizers, corpus, make_tiny_job, tmp_path):
    """Run `task=words` in `tmp_path / "runs" / name`, with a cache that no other test shares."""

    def run_task(name="run", voices=(tiny_voice,), takes=2, corpus=corpus, **job_overrides):
        job = make_tiny_job(tmp_path / "runs" / name, cache_dir=tmp_path / "cache", **job_overrides)
        return verify_words(job, list(voices), recognizers, corpus, Words(takes=takes))

    return run_task


@pytest.fixture
def external_voice(corpus, make_tiny_job, tmp_path):
    """Return a voice whose audio directory has one tone for each item of `task=sentences`."""
    items = pd.read_csv(write_sentences(make_tiny_job(tmp_path / "items"), corpus, Words(takes=1)))
    for index, item_id in enumerate(items["id"]):
        write_tone(tmp_path / "audio" / f"{item_id}.wav", 8000 + index)
    return FolderVoice(tmp_path / "audio")


@pytest.fixture
def kokoro_arguments(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr("tailtune.recognisers.load._create_recognizer", lambda source, *_: ScriptedRecognizer(source))
    model_directory = save_kokoro_graph(tmp_path / "kokoro")
    arguments = ["voice=kokoro", f"voice.source={model_directory}", "logger=none"]
    return [*arguments, f"cache_dir={tmp_path}/cache", f"run_dir={tmp_path}/run"]


@pytest.fixture
def kokoro_command(kokoro_arguments, corpus, tmp_path):
    table_path = tmp_path / "corpus.csv"
    rows = "".join(f"{utterance.audio},{utterance.text}\n" for utterance in corpus.utterances)
    table_path.write_text(f"audio,text\n{rows}")
    return ["evaluate", "task=words", "corpus=table", f"corpus.root={table_path}", *kokoro_arguments]


def test_interrupted_run_resumes_without_repeating_transcription(run_verifier, recognizers, monkeypatch):
    score_clips = Verifier.score_clips

    def interrupt_at_second_candidate(self, clips, candidate):
        if candidate == 2:
            raise KeyboardInterrupt
        return score_clips(self, clips, candidate)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Verifier, "score_clips", interrupt_at_second_candidate)
        run_verifier()
    assert len(recognizers["A"].sample_counts) == 4  # two recordings and the first candidate
    run_verifier()
    assert len(recognizers["A"].sample_counts) == 6


def test_second_voice_reuses_transcripts_of_human_recordings(run_verifier, recognizers, edited_voice):
    run_verifier("first")
    recognizers["A"].sample_counts.clear()
    run_verifier("second", [edited_voice])
    assert len(recognizers["A"].sample_counts) == 4  # two candidates of two sentences


@pytest.mark.slow
def test_report_compares_only_runs_with_equal_candidate_counts(run_verifier, edited_voice, tmp_path):
    run_verifier("first")
    run_verifier("second", [edited_voice])
    run_verifier("third", takes=1)
    (section,) = (section for section in report(tmp_path / "runs") if section.title == "Voices compared")
    assert [(row["first"], row["second"]) for row in section.tables[0].rows] == [("first", "second")]


@pytest.mark.slow
def test_bundle_of_verifier_run_contains_only_summary_and_tokens(run_verifier, tmp_path):
    run_verifier(takes=1)
    main(["report", f"{tmp_path}/runs/run", "--bundle", f"{tmp_path}/bundle.zip"])
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        assert bundle.namelist() == ["summary.json", "tokens.parquet", "SHA256SUMS"]


def test_verifier_rejects_english_only_recognizer_for_other_language(run_verifier, recognizers):
    recognizers["B"].english_only = True
    with pytest.raises(UserError, match=r"recognisers\.b: scripted-B supports English only"):
        run_verifier(language="de")


def test_verifier_rejects_recognizer_that_misses_human_words(run_verifier, recognizers, tmp_path):
    recognizers["B"].transcript = ""
    large_corpus = write_tone_corpus(tmp_path / "large", [TEXTS[0]] * 10)
    with pytest.raises(UserError, match="scripted-B recognizes only 0%"):
        run_verifier(corpus=large_corpus)


def test_verifier_rejects_duplicate_recognizers_before_requesting_transcripts(run_verifier, recognizers, tmp_path):
    recognizers["B"] = recognizers["A"]
    recognizers["C"] = TranscriptFile(tmp_path / "transcripts.csv")
    with pytest.raises(UserError, match="are the same"):
        run_verifier()
    assert not (tmp_path / "runs" / "run-clips").exists()


def test_verifier_rejects_duplicate_voices(run_verifier, tiny_voice):
    with pytest.raises(UserError, match="no duplicates"):
        run_verifier(voices=[tiny_voice, tiny_voice])


def test_verifier_exports_clips_and_scores_external_transcripts(run_verifier, recognizers, external_voice, tmp_path):
    transcript_path = tmp_path / "transcripts.csv"
    recognizers["C"] = TranscriptFile(transcript_path)
    with pytest.raises(UserError, match="is missing 4 of the 4 clips"):
        run_verifier(voices=[external_voice], takes=1)
    clip_directory = tmp_path / "runs" / "run-clips"
    file_names = pd.read_csv(clip_directory / "wanted-4.csv")["audio"]
    assert all((clip_directory / name).is_file() for name in file_names)

    transcripts = ['the doctor "opened the window', "we walked to the river to day", "the docter opened the window", ""]
    rows = "".join(f"C:\\x\\{name};{text}\r\n" for name, text in zip(file_names, transcripts, strict=True))
    transcript_path.write_text(f"Audio;Text\r\n{rows}")
    recognizers["C"] = TranscriptFile(transcript_path)
    metrics = run_verifier(voices=[external_voice], takes=1)["rules"]["any"]
    assert metrics["human_miss"] == 0
    assert metrics["masked"] == pytest.approx(7 / 11)
    assert metrics["adjudicated"] == 0
    disputed_words = pd.read_csv(tmp_path / "runs" / "run" / "report" / "disputed.csv")
    assert disputed_words.dropna(subset="spelling_variants")["word"].tolist() == ["doctor"]


def test_verifier_rejects_conflicting_external_transcripts(run_verifier, recognizers, tmp_path):
    transcript_path = tmp_path / "transcripts.csv"
    transcript_path.write_text("audio,text\nclip-0123456789abcdef.flac,a\nclip-0123456789abcdef.flac,b\n")
    recognizers["C"] = TranscriptFile(transcript_path)
    with pytest.raises(UserError, match=r"transcripts\.csv:3: .* has another text"):
        run_verifier()


@pytest.mark.slow
def test_kokoro_speakers_provide_one_candidate_each(kokoro_command, tmp_path):
    main([*kokoro_command, "voice.speaker=[af_heart,bm_lewis]"])
    assert read_summary(tmp_path / "run")["setup"]["candidates"] == {"voices": 2, "takes": 1}


def test_kokoro_rejects_multiple_takes(kokoro_command, capsys):
    assert "list speakers" in run_failing_command([*kokoro_command, "words.takes=4"], capsys)


def test_kokoro_rejects_training(kokoro_arguments, capsys):
    assert "cannot be trained" in run_failing_command(["train", *kokoro_arguments], capsys)


@pytest.mark.slow
def test_word_error_validation_does_not_change_training(run_tiny_e2, recognizers, corpus, tmp_path):
    recipe = Recipe(name="row_lr", scope="text_encoder", lr=1e-2, updates=4, batch_size=2)
    watch = WordErrorValidationConfig(corpus, recognizers, Words(sentences=1, enrich=0, takes=1))
    validated_summary = run_tiny_e2(tmp_path / "validated", recipe=recipe, watch=watch)
    baseline_summary = run_tiny_e2(tmp_path / "baseline", recipe=recipe)
    assert validated_summary["watch"]["after"] == 0
    assert validated_summary["rows"] == baseline_summary["rows"]
