# @package _global_
# Run a sweep with submitit on this machine, without Slurm. All jobs start at once.
defaults:
  - override /hydra/launcher: submitit_local

hydra:
  launcher:
    timeout_min: 120 # minutes per job
