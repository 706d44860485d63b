"""The pretrained checkpoints of the studies. They take several GB, so these tests run only with `-m released`."""

import pytest
from rapidfuzz.distance import Levenshtein

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute
from tailtune.corpora.audio import ASR_SAMPLE_RATE, resample
from tailtune.rulers.w2v2p import CtcRuler
from tailtune.rulers.zipa import ZipaRuler
from tailtune.text.g2p import phonemize_text
from tailtune.training.auxiliary.discriminator import Discriminator
from tailtune.voices.base import Line
from tailtune.voices.load import load_voice

pytestmark = pytest.mark.released
TEXT = "Many fine people came back to the small village after dark."
SOURCES = {
    "mms": "eng",
    "coqui": "tts_models/en/ljspeech/vits",
    "piper": "rhasspy/piper-checkpoints/en/en_US/lessac/medium/epoch=2164-step=1355540.ckpt",
    "f5": "F5TTS_v1_Base",
}


@pytest.fixture(scope="module", params=SOURCES)
def pretrained_voice(request):
    if request.param == "f5":
        pytest.importorskip("f5_tts")
    return load_voice(SOURCES[request.param], request.param)


def measure_phone_error_rate(voice, ruler):
    compute = Compute.choose()
    expected_phones = phonemize_text(TEXT, "en-us").phones
    (waveform,) = voice.synthesize_batch([Line(TEXT)], compute).to_clips()
    audio = AudioBatch.from_clips([resample(waveform, voice.sample_rate, ASR_SAMPLE_RATE)], ASR_SAMPLE_RATE)
    (hypothesis,) = ruler.recognize_batch(audio, compute)
    predicted_phones = ruler.regrouped(hypothesis, expected_phones).phones
    return Levenshtein.distance(expected_phones, predicted_phones) / len(expected_phones)


def test_pretrained_voice_is_intelligible(pretrained_voice, ruler):
    assert measure_phone_error_rate(pretrained_voice, ruler) < 0.2


def test_pretrained_voice_has_its_training_parts(pretrained_voice):
    absent_parts = {part for part, state in pretrained_voice.parts.items() if state == "absent"}
    assert absent_parts <= {"discriminator"}
    if pretrained_voice.parts.get("discriminator") == "released":
        Discriminator().load_state_dict(pretrained_voice.discriminator())


@pytest.mark.parametrize(
    ("ruler_class", "max_error_rate"),
    [(CtcRuler, 0.25), (ZipaRuler, 0.45)],  # ZIPA transcribes vowels by another convention
)
def test_pretrained_ruler_recognizes_default_voice(ruler_class, max_error_rate, voice):
    assert measure_phone_error_rate(voice, ruler_class()) < max_error_rate
