import numpy as np
import pandas as pd
from scipy.special import expit

from tailtune.analysis.rarity import fit_rarity_slope


def test_fit_rarity_slope_recovers_simulated_slope():
    true_slope = 0.9
    training_counts = np.logspace(1, 5, 20)
    correct_counts = np.random.default_rng(0).binomial(200, expit(true_slope * np.log10(training_counts) - 2))
    letters = pd.DataFrame({"seen": training_counts, "correct": correct_counts, "tokens": 200})
    slope = fit_rarity_slope(letters).estimate
    assert 0.7 < slope.low < true_slope < slope.high < 1.1
