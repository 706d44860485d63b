# @package _global_
# Randomize the embeddings of six consonants, retrain them on recordings, and measure the recovery.
defaults:
  - override /corpus: ljspeech
  - override /intervention: lost_rows
  - override /probe: gate

task: e4
