"""Batches of waveforms, which voices return and phone recognizers take."""
