run_dir: e2
language: en-us
seed: 0
floor: null
fleurs_root: null
plan: null
dry_run: false
cache_dir: null
cache_gb: 10.0
voice:
  _target_: tailtune.voices.load.load_voice
  format: piper
  source: en_US-ljspeech-medium
  speaker: null
probe:
  screening_words: 20
  selection_words: 1
  reserve_words: 1
  takes: 1
  every: 2
  word_list: null
  frames: null
ruler:
  wav2vec2:
    _target_: tailtune.rulers.head.HeadRuler
    source: wav2vec2
    encoder: null
trainer:
  accelerator: cpu
  devices: 1
  strategy: ddp_spawn
  precision: fp32
  threads: null
  checkpoint_every: 2
logger:
  mode: disabled
  project: tailtune
  entity: null
  group: null
  audio_samples: 4
rotation: null
corpus:
  _target_: tailtune.training.self_spoken.SelfSpoken
  utterances: 8
  words: 3
  seed: 0
intervention:
  name: second_spelling
  letters:
  - m
  counts:
  - 8
  symbols: []
recipe:
  name: rows
  scope: rows
  lr: null
  row_lr: 0.01
  updates: 4
  batch_size: 2
  warmup: 0
  schedule: linear
  row_init: random
  weight_decay: 0.01
  row_weight_decay: 0.0
  dropout: 0.0
  redraw: false
  discriminator_warmup: 100
  critic: null
task: e2
