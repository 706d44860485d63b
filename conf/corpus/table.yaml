# A CSV, TSV or JSON Lines file of audio path, text and optional speaker. Set corpus.root.
_target_: tailtune.corpora.table.read_table
root: null # path of the file
skip_bad: false # skip utterances that fail validation; false raises an error
