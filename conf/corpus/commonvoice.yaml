# One language of Common Voice. Set corpus.root.
_target_: tailtune.corpora.commonvoice.read_commonvoice
root: null # the language's directory, or a .tsv file in it
split: validated # name of the .tsv file
skip_bad: false # skip utterances that fail validation; false raises an error
