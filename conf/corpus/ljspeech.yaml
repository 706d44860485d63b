# LJSpeech layout: wavs/ and a metadata.csv of id|text or id|text|normalized text. Set corpus.root.
_target_: tailtune.corpora.ljspeech.read_ljspeech
root: null # the directory with metadata.csv
skip_bad: false # skip utterances that fail validation; false raises an error
