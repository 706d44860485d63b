"""Phone scoring on the real weights of the default voice and the shipped rulers."""

from collections import Counter
from dataclasses import replace

import pandas as pd
import pytest
import torch
import transformers

from tailtune.audio.batch import AudioBatch
from tailtune.compute import CPU_FP32
from tailtune.corpora.audio import resample
from tailtune.probing.floors import find_floors
from tailtune.probing.trials import build_trials, score_trials
from tailtune.rulers.ctc import pad_clip
from tailtune.rulers.head import HeadRuler
from tailtune.voices.base import Line


@pytest.fixture(scope="module")
def clips(voice):
    lines = [Line(text) for text in ("Say table again.", "Say cable again.", "Many fine people came.")]
    return [resample(clip, voice.sample_rate, 16000) for clip in voice.synthesize_batch(lines, CPU_FP32).to_clips()]


def recognize_clips(ruler, clips):
    return ruler.recognize_batch(AudioBatch.from_clips(clips, 16000), CPU_FP32)


def test_truncated_encoder_matches_transformers_hidden_state(ruler, clips):
    reference_model = transformers.Wav2Vec2Model.from_pretrained(ruler.header["encoder"])
    extractor = transformers.AutoFeatureExtractor.from_pretrained(ruler.header["encoder"])
    waveform = pad_clip(clips[0])
    inputs = extractor(waveform, sampling_rate=16000, return_tensors="pt")
    with torch.no_grad():
        hidden_states = reference_model(**inputs, output_hidden_states=True).hidden_states
        actual = ruler.encoder(torch.from_numpy(waveform)[None])
    torch.testing.assert_close(actual, hidden_states[ruler.header["layers"][0]], atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["wav2vec2", "whisper"])
def test_shipped_ruler_recognizes_same_phones_in_any_batch(name, clips):
    ruler = HeadRuler(name)
    batched_hypotheses = recognize_clips(ruler, clips + clips)[:3]
    assert batched_hypotheses == [recognize_clips(ruler, [clip])[0] for clip in clips]
    assert "k eɪ m" in " ".join(batched_hypotheses[2].phones)


@pytest.mark.parametrize(("name", "max_error_rate"), [("wav2vec2", 0.08), ("whisper", 0.12)])
def test_shipped_ruler_has_floor_on_librispeech(name, max_error_rate, scorer):
    header = find_floors(replace(scorer, rulers=[HeadRuler(name)]))[name].header
    assert header["corpus"]["name"] == "LibriSpeech test-clean"
    assert header["phone_error_rate"] <= max_error_rate


@pytest.mark.parametrize(("letters", "word_count"), [("m", 2), pytest.param("fmp", 6, marks=pytest.mark.slow)])
def test_scorer_detects_deleted_and_substituted_phones(letters, word_count, voice, word_selector, scorer):
    items = [
        item
        for letter in letters
        for item in word_selector.select_for_letter(letter, letter, {"screening": word_count})
    ]

    def score_respelling(symbols):
        tokens = score_trials(voice, build_trials(items, 1, 0, symbols), scorer)
        return tokens["outcome"] == "correct"

    assert score_respelling(None).mean() >= 0.85
    assert pd.concat([score_respelling(""), score_respelling("ʃ")]).mean() <= 0.05


def test_word_selector_counts_words_whose_g2p_differs_in_voice(word_selector):
    """The default voice reads British phonemes, in which "card" has no r."""
    selector = replace(word_selector, excluded=Counter())
    items = selector.select_for_cell("r", "medial", "screening", 9)
    assert {item.symbols for item in items} == {"ɹ"}
    assert selector.excluded["voice_g2p"] > 0
