# Kokoro in ONNX, for evaluation only.
_target_: tailtune.voices.kokoro.KokoroVoice
source: onnx-community/Kokoro-82M-v1.0-ONNX # Hub name or directory
speaker: af_heart
styles: null # directory of the speakers' .bin files; null uses the model's
file: onnx/model.onnx # path within source
