# Settings shared by training and evaluation.
defaults:
  - _self_
  - voice: piper
  - probe: default
  - ruler: wav2vec2
  - trainer: auto
  - logger: wandb

run_dir: ${launch.default_dir} # output directory; in a sweep, the parent of the jobs' directories
language: en-us # an espeak-ng code
seed: 0 # seeds the batches, new embeddings and synthesis noise
floor: null # human baseline: floor files, run directories of task=floor, or fleurs; null uses the shipped files
fleurs_root: null # directory with one language of FLEURS; null downloads it
plan: null # plan file, frozen with `tailtune plan freeze`, to check the run against
dry_run: false # validate the config and data, print what the job would do, and exit
cache_dir: null # null uses the user's cache directory
cache_gb: 10.0 # size limit of the cache, in GB

# Set by tailtune from the command line: the default run_dir, and the swept keys.
launch:
  default_dir: runs/default
  varies: []

# The run directory stores the config, so Hydra writes no copy.
hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${run_dir}/.hydra
    subdir: .
  job:
    chdir: false
