"""Piper voices, compared with the piper-tts runtime."""

import json
import random

import numpy as np
import onnx
import pytest
import torch
import wordfreq
from piper_tts import PiperVoice, SynthesisConfig

from helpers import upstream
from helpers.voice_checks import (
    NEW_SYMBOL,
    PIPER_ROW_COUNT,
    assert_matches_onnxruntime,
    build_piper_front_ends,
    disable_noise,
    download_ljspeech_model,
    get_runtime_ids,
    synthesize_text,
)
from tailtune.cli.main import main
from tailtune.compute import CPU_FP32
from tailtune.settings import Recipe
from tailtune.text.spans import find_text_spans
from tailtune.voices.base import Line
from tailtune.voices.load import load_run, load_voice

MULTI_SENTENCE_LINES = [Line("Stop. Go on!"), Line("Hi.")]
NOISELESS = SynthesisConfig(noise_scale=0, noise_w_scale=0, normalize_audio=False)
ABBREVIATIONS = {
    "en": ["Dr.", "Mrs.", "e.g.", "U.S.", "etc."],
    "de": ["z. B.", "Dr.", "usw.", "Nr.", "GmbH"],
    "it": ["Sig.", "dott.", "ecc.", "S.p.A.", "pag."],
    "pt-br": ["Sr.", "Dra.", "etc.", "Av.", "EUA"],
    "tr": ["Dr.", "vb.", "Prof.", "T.C.", "Sok."],
    "ar": ["د.", "ص.ب.", "إلخ.", "كم", "أ.د."],
}
NUMBERS = ["7", "42", "1984", "3.5", "1,250", "12:30", "15%", "2."]
BLOCKS = ["[[g'eɪt]]", "[[ ʧˈaɪ ]]", "[[ʤa ʦo]]", "[[bõ]]", "[[a]][[b]]"]
TEMPLATES = [
    "{0}",
    "{0} {1} {2}.",
    "{capitalized} {abbreviation} {1}, {2}?",
    "{0} {number} {1}; {2}!",
    "{0} {block} {1}.",
    "{block}, {abbreviation} {number} {0}",
    "{1} {2}. {capitalized} {number}! {block} {1}?",
    '"{0}" ({1}) — {2}: {block}.',
]


def generate_texts(language, count=240):
    rng = random.Random(language)
    words = wordfreq.top_n_list(language[:2], 3000)
    for index in range(count):
        sampled_words = rng.sample(words, 3)
        yield TEMPLATES[index % len(TEMPLATES)].format(
            *sampled_words,
            capitalized=sampled_words[0].capitalize(),
            abbreviation=rng.choice(ABBREVIATIONS[language]),
            number=rng.choice(NUMBERS),
            block=rng.choice(BLOCKS),
        )


@pytest.fixture(scope="module")
def model_path():
    return download_ljspeech_model("medium")


@pytest.fixture
def old_export_path(data):
    """Return the path of a voice exported by torch 1.11, which folded exp(-logs) into a constant."""
    return data / "formats" / "piper" / "test_voice.onnx"


@pytest.mark.parametrize("language", ["en", "de", "it", "pt-br", "tr", pytest.param("ar", marks=pytest.mark.slow)])
def test_encode_matches_piper_runtime(language, model_path):
    config = json.loads(model_path.with_suffix(".onnx.json").read_text())
    config["espeak"]["voice"] = language
    front_end, runtime = build_piper_front_ends(**config)
    texts = sorted(set(generate_texts(language)))
    assert len(texts) >= 200
    assert [text for text in texts if front_end.encode(text) != get_runtime_ids(runtime, text)] == []


def test_multi_sentence_audio_matches_piper_runtime(voice, model_path):
    runtime = PiperVoice.load(model_path)
    clips = disable_noise(voice).synthesize_batch(MULTI_SENTENCE_LINES, CPU_FP32).to_clips()
    for line, clip in zip(MULTI_SENTENCE_LINES, clips, strict=True):
        expected = np.concatenate([chunk.audio_float_array for chunk in runtime.synthesize(line.text, NOISELESS)])
        np.testing.assert_allclose(clip, expected, atol=1e-3)


def test_multi_sentence_durations_sum_to_clip_length(voice):
    clips = voice.synthesize_batch(MULTI_SENTENCE_LINES, CPU_FP32).to_clips()
    durations = voice.predict_durations(MULTI_SENTENCE_LINES, CPU_FP32)
    for line, clip, token_seconds in zip(MULTI_SENTENCE_LINES, clips, durations, strict=True):
        assert len(token_seconds) == len(voice.front_end.encode(line.text))
        assert token_seconds.sum() * voice.sample_rate == pytest.approx(len(clip))


@pytest.mark.parametrize(
    ("language", "text", "letter", "symbol"),
    [
        ("en-us", "Happy idea. The only apple is fine.", "f", "f"),
        ("pt-br", "Bom dia, minha tia fala.", "f", "f"),
        ("de", "Die Familie ist z. B. am Bahnsteig.", "l", "l"),
        ("ar", "ذهب الولد إلى المدرسة", "س", "s"),
    ],
)
def test_respelling_replaces_only_target_phoneme(language, text, letter, symbol):
    front_end, runtime = build_piper_front_ends(espeak={"voice": language}, vowel_clusters=[["a", "ɪ"]])
    front_end.vocabulary[NEW_SYMBOL] = PIPER_ROW_COUNT
    (span,) = [span for span in find_text_spans(text, language) if span.letter == letter and span.phones]
    assert front_end.symbols_of(text, span) == symbol
    expected_ids = get_runtime_ids(runtime, text)
    expected_ids[expected_ids.index(front_end.vocabulary[symbol])] = front_end.vocabulary[NEW_SYMBOL]
    assert front_end.encode(text, ((span.offset, NEW_SYMBOL),)) == expected_ids


def test_old_export_matches_onnxruntime(old_export_path):
    texts = ["Say table again.", "The button was written twice, slowly."]
    assert_matches_onnxruntime(load_voice(old_export_path), old_export_path, texts)


def test_unfolded_log_scale_loads_to_same_weights(old_export_path, tmp_path):
    model = onnx.load(old_export_path)
    (shift_node,) = [node for node in model.graph.node if "dp.flows.0.m" in node.input]
    (scale_node,) = [node for node in model.graph.node if shift_node.output[0] in node.input]
    scale_name = scale_node.input[1]
    (initializer,) = [initializer for initializer in model.graph.initializer if initializer.name == scale_name]
    log_scale = -np.log(onnx.numpy_helper.to_array(initializer))
    initializer.CopyFrom(onnx.numpy_helper.from_array(log_scale, "dp.flows.0.logs"))
    model.graph.node.insert(0, onnx.helper.make_node("Exp", ["negated"], [scale_name]))
    model.graph.node.insert(0, onnx.helper.make_node("Neg", ["dp.flows.0.logs"], ["negated"]))
    onnx.save(model, tmp_path / "voice.onnx")
    (tmp_path / "voice.onnx.json").symlink_to(f"{old_export_path}.json")
    torch.testing.assert_close(load_voice(tmp_path).get_weights(), load_voice(old_export_path).get_weights())


def test_trained_old_export_synthesizes_identically_in_piper(old_export_path, run_tiny_e2, tmp_path):
    summary = run_tiny_e2(tmp_path / "run", voice=load_voice(old_export_path), recipe=Recipe(updates=2, batch_size=2))
    assert summary["rows"]["m"]["displacement"] > 0
    main(["export", str(tmp_path / "run"), str(tmp_path / "export"), "--force"])  # the scores are random
    text = f"The [[{NEW_SYMBOL}ˈɪlk]] button."
    trained = disable_noise(load_run(tmp_path / "run"))
    expected_ids, expected_audio = upstream.synthesize_piper(tmp_path / "export" / old_export_path.name, text, trained)
    assert trained.front_end.vocabulary[NEW_SYMBOL] in expected_ids
    np.testing.assert_allclose(synthesize_text(trained, text), expected_audio, atol=1e-3)
