# A Coqui VITS model, by name or as a checkpoint with a config.json in the same directory.
_target_: tailtune.voices.load.load_voice
format: coqui
source: tts_models/en/ljspeech/vits
speaker: null # name or index, for a multi-speaker model
