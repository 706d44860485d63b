# Train only the target symbols' embeddings, on any speaker's recordings, with a phone CTC loss.
defaults:
  - rows
  - _self_

name: repair
row_lr: 2.0e-2 # learning rate of the embeddings
updates: 200
batch_size: 3 # utterances
schedule: cosine
# Phone recognizer of the CTC loss: a head on a Whisper encoder, shipped or from `tailtune ruler fit`; or null.
critic: whisper
module:
  _target_: tailtune.training.modules.RowRepairModule
  pull: 2.5 # decay toward the initial embedding, per unit of learning rate and of the critic's accuracy
objectives:
  kl:
    _target_: tailtune.training.objectives.SpeakerAdaptedKL
    context_width: 5 # the loss covers the frames within this many tokens of a trained symbol
    excluded_width: 2 # the speaker transform is fitted without the frames within this many tokens of a trained symbol
    realignments: 2 # times that the frames are realigned and the transform is refitted
    ridge: 100.0 # regularization of the transform toward the identity, in frames
    shrinkage: 0.1 # fraction of the mean variance that is added in every direction before whitening
  critic: # CTC loss of the recognizer recipe.critic on synthesized phrases
    _target_: tailtune.training.objectives.CtcGuidance
    weight: 1.0
    start_fraction: 0.4 # fraction of recipe.updates after which this loss replaces kl
    phrase_count: 12 # two-word phrases per update
    trust_phrases: 24 # phrases per symbol that measure the critic's accuracy before training
    decoder_phrases: 160 # synthesized phrases for fitting the mel decoder
    decoder_recordings: 10 # recordings for fitting the mel decoder
    decoder_steps: 800 # optimizer steps of the mel decoder
    decoder_lr: 3.0e-3 # learning rate of the mel decoder
