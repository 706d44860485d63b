# @package _global_
# Train 12 new symbols by finetuning all of F5-TTS on recordings. Needs the extra `f5`.
defaults:
  - e2_vits
  - override /voice: f5
  - _self_

standard:
  rates: # learning rate by scope
    text_encoder: 1.0e-5
    whole: 1.0e-5
recipe:
  warmup: 100 # updates
  schedule: linear
