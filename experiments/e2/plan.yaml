question: >
  On the self-spoken corpus, which recipe teaches a voice new symbols best in 160 updates:
  one rate for the text encoder and its rows, a rate of the rows' own beside it, or rows alone?
search: >
  Each recipe gets three rates, on seed 10, which is not used again. It keeps the rate with the highest gain on
  selection words among those that cost the plain letters at most 5 points, or else the rate that costs them least.
  A tie goes to the lower rate.
comparison: >
  Each recipe then runs at its rate on seeds 0 to 3, which are the four rotations. The winner is the one that
  `tailtune report` names on selection words, and its gain is reported on reserve words.
budget: >
  standard also runs once, on seed 0, for 1,600 updates. That run is reported apart and cannot win.
config:
  task: e2
  voice.name: en_US-ljspeech-medium
  corpus.name: self-spoken
  seed: [0, 1, 2, 3, 10]
  recipe: [standard, row_lr, rows]
  recipe.lr: [null, 2.0e-4, 6.0e-4, 2.0e-3]
  recipe.row_lr: [null, 3.0e-3, 1.0e-2, 3.0e-2]
  recipe.updates: [160, 1600]
  probe.selection_words: 6
  probe.reserve_words: [1, 12]
files: [run.py]
