"""Probe words, the phone scorer, human baselines (floors) and the word verifier."""
