question: >
  On recordings of another speaker, with every weight trained, does a rate of the rows' own close more of the gap
  than the standard recipe does, as TailProbe found?
comparison: >
  standard and row_lr each run for 200 updates on seeds 0 to 3, which are the four rotations. Both train the model at
  a tenth of the rate at which VITS trains from scratch. The rows' rate is the default, and is not searched. The voice has no duration loss, and
  gets the anchor loss in its place. Its fitted posterior encoder is warmed up on the corpus first. The winner is the one that `tailtune report`
  names on selection words.
harm: >
  Each kept voice and the released one speak the last 60 sentences of the corpus, which are not trained on.
  A run harms the voice if its phone error there rises by more than 5 points.
config:
  task: e2
  voice.name: en_US-ljspeech-medium
  corpus.name: Kathleen
  seed: [0, 1, 2, 3]
  recipe: [standard, row_lr]
  recipe.scope: whole
  recipe.lr: 2.0e-5
  recipe.row_lr: [null, 1.0e-2]
  recipe.updates: 200
files: [run.py]
