# One subset of LibriSpeech, such as train-clean-100. Set corpus.root.
_target_: tailtune.corpora.librispeech.read_librispeech
root: null # the subset's directory
skip_bad: false # skip utterances that fail validation; false raises an error
