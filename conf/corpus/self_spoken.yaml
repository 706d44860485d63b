# Generated sentences, with training targets from the pretrained model. Needs no recordings.
_target_: tailtune.training.self_spoken.SelfSpoken
utterances: 480 # number of sentences
words: 6 # words per sentence
seed: 0 # seeds the text, independently of the run's seed
