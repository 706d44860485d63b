# @package _global_
# Separate TTS word errors from recognizer errors. Needs a corpus and, by default, the extra `words`.
defaults:
  - sentences
  - /recognisers: default
  - _self_

task: words
