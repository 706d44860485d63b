# @package _global_
# Run a sweep's jobs in parallel on this machine, two at a time.
defaults:
  - override /hydra/launcher: joblib

hydra:
  launcher:
    n_jobs: 2 # concurrent jobs
