# @package _global_
# Train the embeddings of the letters that MMS-TTS mispronounces, on FLEURS recordings. Set language.
defaults:
  - override /voice: mms
  - override /corpus: fleurs
  - override /intervention: failing_rows
  - override /probe: gate
  - override /ruler: w2v2p

task: e4
floor: fleurs # measure the human baseline on FLEURS
corpus:
  skip_bad: true # many transcripts have digits or foreign names that the tokenizer would drop
