# Adam, with weight decay as an L2 penalty.
defaults:
  - adamw
  - _self_
_target_: torch.optim.Adam
