# Finetune the model, with a separate, higher learning rate for the target symbols' embeddings.
defaults:
  - standard
  - _self_

name: row_lr
row_lr: 1.0e-2 # learning rate of the embeddings
