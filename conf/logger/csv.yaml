# Log metrics with Lightning's CSV logger, to csv/ in the run directory.
csv:
  _target_: lightning.pytorch.loggers.CSVLogger
  save_dir: ${run_dir}
  name: csv
  version: ""
