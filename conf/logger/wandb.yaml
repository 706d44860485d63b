# Log metrics and audio to Weights & Biases; offline if there are no credentials.
mode: auto # follows WANDB_MODE and wandb's settings; or online, offline, disabled
project: tailtune
entity: null # user or team; null uses wandb's default
group: null # in a sweep, null uses a name derived from the sweep's directory
audio_samples: 4 # clips logged at each probe
