"""The word verifier on the real weights of the default voice and the three default recognizers."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
import transformers

from helpers.browser import open_page
from helpers.commands import read_summary
from helpers.verifier_inputs import TEXTS
from tailtune.compute import CPU_FP32
from tailtune.corpora.audio import read_audio
from tailtune.corpora.base import Corpus, Utterance
from tailtune.errors import UserError
from tailtune.recognisers.load import load_recognisers
from tailtune.recognisers.whisper import WhisperRecognizer
from tailtune.settings import Probe, Recipe, Words
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.words import verify_words
from tailtune.training.watch import WordErrorValidationConfig
from tailtune.voices.base import Line


def remove_tags(text):
    return text.replace("<b>", "").replace("</b>", "")


@dataclass
class WordSubstitutingVoice:
    """Synthesizes "basket" for "window", and is otherwise `voice`."""

    voice: object

    def __getattr__(self, name):
        return getattr(self.voice, name)

    def _substitute_word(self, lines):
        return [replace(line, text=remove_tags(line.text).replace("window", "basket")) for line in lines]

    def keys(self, lines, compute):
        return self.voice.keys(self._substitute_word(lines), compute)

    def synthesize_batch(self, lines, compute):
        return self.voice.synthesize_batch(self._substitute_word(lines), compute)


@pytest.fixture(scope="module")
def recognizers():
    return load_recognisers()


@pytest.fixture(scope="module")
def corpus(voice, scorer, tmp_path_factory):
    """Synthesize the recordings with the default voice. The ids start with =, like spreadsheet formulas."""
    lines = [Line(remove_tags(text)) for text in TEXTS]
    paths = scorer.synthesize_clips(voice, lines).save(tmp_path_factory.mktemp("corpus"))
    return Corpus("people", tuple(Utterance(f"={index}", text, paths[index]) for index, text in enumerate(TEXTS)))


@pytest.fixture(scope="module")
def clips(corpus):
    return [read_audio(utterance.audio, 16000) for utterance in corpus.utterances]


@pytest.fixture(scope="module")
def run_directory(voice, recognizers, corpus, make_job, tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs") / "é run"
    verify_words(make_job(directory), [WordSubstitutingVoice(voice)], recognizers, corpus, Words(takes=2))
    return directory


@pytest.mark.slow
def test_substituted_word_is_only_adjudicated_error(run_directory):
    assert read_summary(run_directory)["rules"]["any"]["adjudicated"] == pytest.approx(1 / 11)
    disputed_word = pd.read_csv(run_directory / "report" / "disputed.csv").iloc[0]
    expected = {"word": "window", "adjudicated": "error", "voice_A": "basket / basket", "sentence": "'=0"}
    assert disputed_word[list(expected)].to_dict() == expected


@pytest.mark.slow
def test_summary_has_metrics_for_each_zipf_band(run_directory):
    bands = read_summary(run_directory)["bands"]
    assert bands.keys() == {"very_rare", "rare", "middle", "common"}
    assert {"words", "human_miss", "standard", "masked", "adjudicated"} <= bands["common"].keys()


@pytest.mark.slow
def test_report_page_plays_audio_of_disputed_word(run_directory):
    script = "async () => { const audio = document.querySelector('audio'); await audio.play(); return audio.duration }"
    with open_page(run_directory / "report.html") as page:
        page.click(".case summary")
        assert "basket" in page.inner_text(".case")
        assert page.locator(".case").first.locator("audio").count() == 3
        assert page.evaluate(script) > 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "model_name", "options"),
    [
        ("A", "openai/whisper-base", {"generate_kwargs": {"language": "en", "num_beams": 1}}),
        ("C", "facebook/wav2vec2-base-960h", {}),
    ],
)
def test_recognizer_matches_transformers_pipeline(role, model_name, options, recognizers, clips, scorer):
    pipeline = transformers.pipeline("automatic-speech-recognition", model_name, device="cpu")
    expected = pipeline(clips[1], **options)["text"]
    _, actual = recognizers[role].transcribe(clips, "en", scorer.compute)
    assert actual == expected


@pytest.mark.slow
def test_pocketsphinx_transcript_is_independent_of_previous_clips(recognizers, clips):
    waveforms = [clips[0], 30 * clips[1], clips[0], np.zeros(5, np.float32)]
    first_transcript, _, repeated_transcript, silence_transcript = recognizers["B"].transcribe(
        waveforms, "en", CPU_FP32
    )
    assert "window" in first_transcript
    assert repeated_transcript == first_transcript
    assert silence_transcript == ""


@pytest.mark.slow
def test_whisper_accepts_espeak_code_of_mandarin_and_rejects_language_without_token():
    recognizer = WhisperRecognizer("openai/whisper-base")
    assert recognizer.transcribe([], "cmn", CPU_FP32) == []
    with pytest.raises(UserError, match="does not know the language yue"):
        recognizer.transcribe([], "yue", CPU_FP32)


@pytest.mark.slow
def test_word_error_validation_detects_degraded_speech(run_small_e2, recognizers, corpus, tmp_path):
    summary = run_small_e2(
        tmp_path / "run",
        recipe=Recipe(name="row_lr", scope="text_encoder", lr=1e-2, updates=4, batch_size=2),
        probe=Probe(selection_words=1, reserve_words=1, every=4),
        watch=WordErrorValidationConfig(corpus, recognizers, Words(sentences=1, enrich=0, takes=1)),
    )
    error_rates = RunDirectory(tmp_path / "run").read_curves()["words/adjudicated"].dropna()
    assert error_rates.to_dict() == {0: summary["watch"]["before"], 4: summary["watch"]["after"]}
    assert error_rates[0] < 0.2
    assert error_rates[4] > 0.5
    assert (tmp_path / "run" / "report" / "watch.csv").exists()
