# @package _global_
# Finetune a model with any recipe, and keep it only if it measures better as a whole.
defaults:
  - override /corpus: phrases
  - override /intervention: target_letters
  - override /probe: finetune
  - override /recipe: asr_guided

task: finetune
