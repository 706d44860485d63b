# Word counts for a pronunciation audit or a short training run.
screening_words: 20 # audit words per letter and position in the word
selection_words: 6 # validation words per letter
reserve_words: 12 # test words per letter
takes: 1 # clips per word and carrier phrase, each with a different seed
every: 40 # updates between probes (evaluations on the validation words)
word_list: null # file with one word per line, or run directory of task=floor; null uses wordfreq
frames: null # YAML file of carrier phrases; null uses the shipped file
