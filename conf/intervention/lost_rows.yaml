# Overwrite the embeddings of the listed letters with random vectors, and then train them.
name: lost_rows
letters: [d, f, k, l, m, p] # letters whose embeddings are overwritten
audit: null # run directory of task=letters, whose failing letters are added
symbols: [] # new symbols, written inside [[…]] in the transcripts
utterances: 40 # training utterances per letter
gate: true # keep a trained embedding only if it is significantly better on validation words
