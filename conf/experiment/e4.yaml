# @package _global_
# Train the embeddings of mispronounced letters on recordings, and keep only those that improve.
defaults:
  - override /corpus: ljspeech
  - override /intervention: failing_rows
  - override /probe: gate
  - override /recipe: repair # a model other than VITS gets recipe=rows

task: e4
