question: >
  Does recipe=repair bring back lost rows from other people's recordings, and leave healthy ones alone?
development: >
  The recipe and its constants were chosen on en_US-ljspeech-medium, the letters d f k l m p, and selection words.
  The test takes the other six letters of E2 and another voice. It runs once.
targets: >
  Under the ruler wav2vec2, on reserve words, as means over the three seeds: recovery of at least 80% from 40 utterances
  and 60% from 10; healthy rows lose at most 3 points before the gate; the trained row beats each letter's best edit on
  selection words; and the whole command takes at most 10 minutes on 2 cores.
others: >
  recipe=rows runs on seed 0. The word verifier compares the released, damaged and kept voice of seed 0. The controls
  are in controls.py, on the development voice, and have no target.
config:
  task: e4
  voice.name: en_US-john-medium
  corpus.name: LibriSpeech train-clean-5
  intervention.letters: [b, g, "n", s, t, v]
  intervention.utterances: [40, 10]
  seed: [0, 1, 2]
  recipe: [repair, rows]
files: [run.py]
