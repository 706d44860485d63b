# Enough words to compare a model before and after finetuning, pooled over the target letters.
defaults:
  - default
  - _self_

selection_words: 12
reserve_words: 30
every: 100
