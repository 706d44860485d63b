# No experiment tracker. The run directory still gets all results.
defaults:
  - wandb
  - _self_

mode: disabled
