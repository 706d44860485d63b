"""The Lightning callbacks that every training run has."""
