# @package _global_
# Train 12 new symbols by finetuning all of a VITS model on recordings, as in the TailProbe study.
defaults:
  - e2
  - override /voice: coqui
  - override /corpus: ljspeech
  - override /recipe: row_lr
  - override /ruler: w2v2p
  - _self_

floor: fleurs # measure the human baseline on FLEURS
standard:
  scope: whole
recipe:
  updates: 2000
probe:
  every: 250 # updates
trainer:
  checkpoint_every: 250 # updates
