defaults:
  - job
  - _self_
  - corpus: null
  - task: letters
  - launcher: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none
