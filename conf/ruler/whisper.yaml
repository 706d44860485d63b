# A shipped English phone recognizer: a CTC head on the encoder of whisper-base.
whisper:
  _target_: tailtune.rulers.head.HeadRuler
  source: whisper
  encoder: null # local copy of the encoder; null downloads the encoder
