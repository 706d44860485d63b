run_dir: words
language: en-us
seed: 0
floor: []
fleurs_root: null
plan: null
dry_run: false
cache_dir: null
cache_gb: 10.0
trainer:
  accelerator: auto
  devices: 1
  strategy: ddp_spawn
  precision: auto
  threads: null
  checkpoint_every: 40
logger:
  mode: disabled
  project: tailtune
  entity: null
  group: null
  audio_samples: 4
task: words
voice:
  name: en_US-ljspeech-medium
  identity: 69e9eb1d2628c8a5
candidates:
  voices: 1
  takes: 1
corpus:
  name: people.csv
  identity: 2d95be656dd5e71e
words:
  sentences: 100
  enrich: 0.5
  max_words: 30
recognisers:
  A:
    name: whisper-base
    identity: 47df23e1eb7c92c6
  B:
    name: pocketsphinx
    identity: 5.1.1
  C:
    name: wav2vec2-base-960h
    identity: 7831b4cb84d5a38d
g2p: espeak-ng 1.52.0
verifier: 1
compute: cpu bf16
