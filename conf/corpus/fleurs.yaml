# One language of FLEURS, from the Hugging Face Hub or a local directory.
_target_: tailtune.corpora.fleurs.read_fleurs
root: ${fleurs_root} # the language's directory; null downloads it
language: ${language}
split: train # train, dev or test, or several joined as dev+test
skip_bad: false # skip utterances that fail validation; false raises an error
cache_dir: ${cache_dir} # directory for the unpacked archives
