# Cosine annealing, down to scheduler.eta_min at the last update.
_target_: torch.optim.lr_scheduler.CosineAnnealingLR
T_max: ${recipe.updates} # updates
eta_min: 0.0 # final learning rate
