# Multiply the learning rates by scheduler.gamma every scheduler.step_size updates.
_target_: torch.optim.lr_scheduler.StepLR
step_size: 40 # updates
gamma: 0.5
