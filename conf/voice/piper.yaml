# A Piper model: a voice name, an .onnx or .ckpt file, an export, or a run directory.
_target_: tailtune.voices.load.load_voice
format: piper
source: en_US-ljspeech-medium
speaker: null # name or index; with a run directory, null or the speaker of that run
