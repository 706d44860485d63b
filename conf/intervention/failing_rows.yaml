# Train the embeddings of the listed letters, or of the letters that fail a pronunciation audit.
name: failing_rows
letters: [] # if letters, audit and symbols are all unset, an audit runs first
audit: null # run directory of task=letters, whose failing letters are added
symbols: [] # new symbols, written inside [[…]] in the transcripts
utterances: 40 # training utterances per letter
gate: true # keep a trained embedding only if it is significantly better on validation words
