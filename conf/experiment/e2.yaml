# @package _global_
# Train 12 new symbols for known sounds, with enough test words to compare training recipes.
task: e2
probe:
  selection_words: 10 # validation words per letter
  reserve_words: 20 # test words per letter
