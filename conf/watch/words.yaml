# Track word error on a few held-out sentences. Set watch.root. Needs the extra `words`.
defaults:
  - /recognisers@recognisers: default
  - _self_

_target_: tailtune.training.watch.load_watch
root: ??? # corpus of held-out recordings
format: librispeech # or ljspeech, commonvoice, fleurs, table
sentences: 12 # number sampled from the corpus
takes: 1 # seeds per sentence
