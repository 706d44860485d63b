# Linear warm-up for recipe.warmup updates, then constant, linear or cosine, by recipe.schedule.
_target_: tailtune.training.optim.WarmupDecay
