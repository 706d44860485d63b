# Train the target symbols' embeddings and LoRA adapters in the text encoder. Export merges them.
defaults:
  - rows
  - _self_
name: lora
scope: text_encoder
lr: 2.0e-4 # learning rate of the adapters
parameters:
  _target_: tailtune.training.parameters.LoRA
  rank: 8
  alpha: 16.0 # the low-rank update is scaled by alpha / rank
