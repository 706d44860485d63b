"""The onset remedies: trimming a lead-in on real weights, and `task=onset` on a tiny voice."""

import pytest

from helpers.fakes import HashRuler
from tailtune.audio.batch import AudioBatch
from tailtune.compute import CPU_FP32
from tailtune.corpora.audio import resample
from tailtune.probing.remedies import speak_with_lead_in
from tailtune.reporting.report import report
from tailtune.settings import Probe
from tailtune.tasks.onset import try_remedies

REMEDIES = ["W1", "W2", "W3"]


@pytest.mark.parametrize("cut", ["durations", "ruler"])
def test_speak_with_lead_in_keeps_text_and_removes_lead_in(cut, voice, ruler):
    alignment_ruler = ruler if cut == "ruler" else None
    waveform = speak_with_lead_in(voice, "Many fine people came.", ruler=alignment_ruler, compute=CPU_FP32)
    audio = AudioBatch.from_clips([resample(waveform, voice.sample_rate, 16000)], 16000)
    (hypothesis,) = ruler.recognize_batch(audio, CPU_FP32)
    assert hypothesis.phones[:3] == ("m", "ɛ", "n")


def test_report_pools_remedy_effects_over_voices(tiny_voice, tiny_inputs, make_tiny_job, tmp_path):
    probe = Probe(word_list=tiny_inputs / "words.txt", screening_words=2)
    edited_voice = tiny_voice.copy_with_rows({"f": tiny_voice.get_rows(["v"])[0]})
    for name, run_voice in (("original", tiny_voice), ("edited", edited_voice)):
        summary = try_remedies(make_tiny_job(tmp_path / name), run_voice, [HashRuler()], probe)
        assert list(summary["remedies"]) == REMEDIES
    pooled_rows = report(tmp_path)[0].tables[1].rows
    assert [row["remedy"] for row in pooled_rows] == REMEDIES
    assert {row["voice"] for row in pooled_rows} == {"2 voices pooled"}
