"""Phone recognizers (rulers) on released weights and vocabularies."""

import pytest
import torch

from tailtune.compute import CPU_FP32
from tailtune.corpora.commonvoice import read_commonvoice
from tailtune.rulers.w2v2p import CtcRuler
from tailtune.rulers.zipa import ZipaRuler
from tailtune.text.g2p import phonemize_text
from tailtune.text.phones import is_vowel
from tailtune.voices.base import Line


def test_recognition_resamples_and_ignores_padding(voice, ruler):
    audio = voice.synthesize_batch([Line("Ten."), Line("Many fine people came.")], CPU_FP32)
    assert audio.sample_rate != 16000
    expected = ruler.recognize_batch(audio, CPU_FP32)
    assert expected[1].phones[:3] == ("m", "ɛ", "n")
    assert expected[1].times[-1] < audio.lengths[1] / audio.sample_rate
    audio.waveforms[0, audio.lengths[0] :] = torch.nan
    assert ruler.recognize_batch(audio, CPU_FP32) == expected


@pytest.mark.parametrize(("directory_name", "language"), [("en", "en-us"), ("de", "de"), ("hi", "hi"), ("ru", "ru")])
def test_released_inventories_cover_common_voice_consonants(directory_name, language, data):
    w2v2p_inventory = CtcRuler(str(data / "formats" / "wav2vec2-espeak")).inventory
    zipa_inventory = ZipaRuler(str(data / "formats" / "zipa")).inventory
    utterances = read_commonvoice(data / "speech" / "CommonVoice" / directory_name).utterances
    phones = {phone for utterance in utterances for phone in phonemize_text(utterance.text, language).phones}
    consonants = sorted(phone for phone in phones if not is_vowel(phone))
    assert len(consonants) > 20
    assert [phone for phone in [*consonants, "ɦ"] if phone not in w2v2p_inventory] == ["ɦ"]
    assert [phone for phone in [*consonants, "bʱ"] if phone not in zipa_inventory] == ["bʱ"]
