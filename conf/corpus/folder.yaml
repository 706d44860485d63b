# A directory of audio files, each with a .txt or .lab transcript of the same name. Set corpus.root.
_target_: tailtune.corpora.folder.read_folder
root: null # each subdirectory is one speaker
skip_bad: false # skip utterances that fail validation; false raises an error
