# A phone recognizer trained with `tailtune ruler fit`. Set ruler.head.source.
head:
  _target_: tailtune.rulers.head.HeadRuler
  source: ??? # path of the head's .safetensors file
  encoder: null # local copy of the encoder; null downloads the encoder
