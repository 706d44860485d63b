defaults:
  - job
  - _self_
  - corpus: self_spoken
  - intervention: second_spelling
  - recipe: rows
  - optimizer: adamw
  - scheduler: default
  - callbacks: null
  - experiment: e2_quick
  - watch: null
  - launcher: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

# Defaults of recipe=standard and recipe=row_lr, which an experiment may override.
standard:
  scope: text_encoder
  rates: # learning rate by scope
    text_encoder: 2.0e-4
    whole: 2.0e-5

# Shifts the assignment of letters to intervention.counts (Latin square); null is seed modulo the arm count.
rotation: null
optimized_metric: selection/gain # logged metric that a job returns to Hydra's sweeper
