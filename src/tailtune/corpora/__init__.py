"""Speech corpora: one reader for each format, and the validation that precedes their use."""
