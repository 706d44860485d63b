# @package _global_
# Submit a sweep as a Slurm job array.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    timeout_min: 120 # minutes per job
    cpus_per_task: 4
    mem_gb: 8
    max_num_timeout: 3 # times that a job is requeued after a timeout; it resumes from its checkpoint
