# Multiply the learning rates by scheduler.factor when a validation metric stops improving.
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
monitor: selection/gain # a logged metric
mode: max
factor: 0.5
patience: 0 # probes without improvement that are tolerated
