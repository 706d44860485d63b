# Log metrics and audio as TensorBoard event files, to tensorboard/ in the run directory.
audio_samples: 4 # clips logged at each probe
tensorboard:
  _target_: lightning.pytorch.loggers.TensorBoardLogger
  save_dir: ${run_dir}
  name: tensorboard
  version: ""
  default_hp_metric: false
