# 40 validation and 50 test words per letter: enough to accept or reject each trained embedding.
defaults:
  - default
  - _self_

selection_words: 40 # validation words per letter
reserve_words: 50 # test words per letter: 600 tokens for six letters
every: 80 # updates
