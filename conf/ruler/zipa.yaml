# A multilingual ZIPA CTC phone recognizer, in ONNX.
zipa:
  _target_: tailtune.rulers.zipa.ZipaRuler
  source: anyspeech/zipa-small-crctc-500k # Hub name or directory
  file: model.onnx # path within source
