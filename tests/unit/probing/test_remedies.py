import numpy as np

from tailtune.probing.remedies import MARGIN_SECONDS, trim_lead_in

SAMPLE_RATE = 16000
TONE = np.sin(np.arange(SAMPLE_RATE) / 5).astype(np.float32)  # one second


def test_trim_lead_in_keeps_margin_before_start_time():
    duration = len(trim_lead_in(TONE, SAMPLE_RATE, 0.5)) / SAMPLE_RATE
    assert 0.5 + MARGIN_SECONDS <= duration <= 0.71


def test_trim_lead_in_fades_in():
    assert trim_lead_in(TONE, SAMPLE_RATE, 0.5)[0] == 0


def test_trim_lead_in_keeps_audio_whose_text_starts_within_margin():
    np.testing.assert_array_equal(trim_lead_in(TONE, SAMPLE_RATE, MARGIN_SECONDS / 2), TONE)
