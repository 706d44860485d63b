# A shipped English phone recognizer: a CTC head on wav2vec2-base-960h.
wav2vec2:
  _target_: tailtune.rulers.head.HeadRuler
  source: wav2vec2
  encoder: null # local copy of the encoder; null downloads the encoder
