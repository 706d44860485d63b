# Stop training when the accuracy gain on validation words stops improving.
early_stopping:
  _target_: lightning.pytorch.callbacks.EarlyStopping
  monitor: selection/gain # a logged metric
  mode: max
  patience: 2 # probes without improvement
  min_delta: 0.01 # smallest increase that counts as an improvement
