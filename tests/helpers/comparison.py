"""Comparing two runs of one job whose floating-point operations differ in order, as on another device."""

import numpy as np
import pandas as pd
import soundfile

from helpers.commands import read_curves, read_kept_weights
from tailtune.storage.run_directory import RunDirectory

WEIGHT_TOLERANCE = 1e-4  # absolute; one update moves an element of a row by about 1e-2
CURVE_TOLERANCE = 1e-3  # relative
AUDIO_TOLERANCE = 1e-3  # absolute, of samples in ±1


def assert_close_results(actual, expected):
    """Compare the kept weights, curves and saved clips of two run directories within tolerance, and tokens exactly."""
    actual_weights = read_kept_weights(actual)
    expected_weights = read_kept_weights(expected)
    assert actual_weights.keys() == expected_weights.keys()
    for name, weight in expected_weights.items():
        np.testing.assert_allclose(actual_weights[name], weight, rtol=0, atol=WEIGHT_TOLERANCE, err_msg=name)
    pd.testing.assert_frame_equal(read_curves(actual), read_curves(expected), rtol=CURVE_TOLERANCE, atol=1e-6)

    # A clip's name is a hash of the device and the exact weights, so clips are paired by their table rows.
    actual_tokens = RunDirectory(actual).read_tokens()
    expected_tokens = RunDirectory(expected).read_tokens()
    pd.testing.assert_frame_equal(actual_tokens.drop(columns="clip"), expected_tokens.drop(columns="clip"))
    clip_paths = [
        (actual / "audio" / f"{actual_name}.flac", expected / "audio" / f"{expected_name}.flac")
        for actual_name, expected_name in zip(actual_tokens["clip"], expected_tokens["clip"], strict=True)
    ]
    saved_paths = {paths for paths in clip_paths if paths[1].exists()}
    assert saved_paths
    for actual_path, expected_path in saved_paths:
        assert_close_audio(soundfile.read(actual_path)[0], soundfile.read(expected_path)[0])


def assert_close_audio(actual, expected):
    """Compare two waveforms, [samples], of which `expected` must be louder than the tolerance."""
    assert np.abs(expected).max() > 10 * AUDIO_TOLERANCE
    np.testing.assert_allclose(actual, expected, rtol=0, atol=AUDIO_TOLERANCE, err_msg="audio")
