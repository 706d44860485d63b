"""Lead-in synthesis with Piper's front end, which splits a text into sentences."""

import pytest
import torch

from helpers import upstream
from helpers.voice_checks import NEW_SYMBOL
from tailtune.compute import CPU_FP32
from tailtune.errors import UserError
from tailtune.probing.remedies import LeadInVoice, speak_with_lead_in
from tailtune.voices.base import Line
from tailtune.voices.load import load_voice


@pytest.fixture(scope="module")
def piper_voice(tmp_path_factory):
    return load_voice(**upstream.save_piper_checkpoint(tmp_path_factory.mktemp("piper")))


@pytest.mark.parametrize(("lead_in", "punctuation"), [("Right,", ","), ("Here is the next one.", ".")])
def test_lead_in_and_text_form_one_sentence(lead_in, punctuation, piper_voice, monkeypatch):
    requests = []

    def record_requests(self, lines, _):
        requests.extend((self.front_end.encode(line.text), line.hold) for line in lines)
        return ["cache key"] * len(lines)

    monkeypatch.setattr(type(piper_voice), "keys", record_requests)
    LeadInVoice(piper_voice, lambda _: lead_in).keys([Line("table again.")], CPU_FP32)
    ((ids, pause_index),) = requests
    front_end = piper_voice.front_end
    lead_in_ids = front_end.encode(lead_in[:-1] + ".")[:-3]  # without the period, its blank and EOS
    separator_ids = [front_end.vocabulary[punctuation], front_end.layout.blank, front_end.vocabulary[" "]]
    text_ids = front_end.encode("table again.")[1:]  # without BOS
    assert ids == lead_in_ids + separator_ids + text_ids
    assert ids[pause_index] == front_end.vocabulary[punctuation]


@pytest.mark.parametrize("symbol", [NEW_SYMBOL, "§", "@", "ŧ"])
def test_speak_with_lead_in_rejects_trained_symbol_outside_phoneme_block(symbol, piper_voice):
    trained = piper_voice.copy_with_rows({symbol: torch.ones(32)})
    with pytest.raises(UserError, match=r"trained symbol .* outside \[\[…\]\]"):
        speak_with_lead_in(trained, f"Some {symbol}ilk.", compute=CPU_FP32)
