# MMS-TTS for the configured language, or any transformers VitsModel by Hub name or directory.
_target_: tailtune.voices.load.load_voice
format: mms
source: ${language}
speaker: null # name or index, for a multi-speaker model
