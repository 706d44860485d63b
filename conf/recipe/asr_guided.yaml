# Train a VITS text encoder on text alone, against the CTC loss of a frozen phone recognizer.
name: asr_guided
scope: text_encoder
lr: 1.0e-3
row_lr: null
updates: 200
batch_size: 9
warmup: 10 # updates
schedule: linear
row_init: mean # for a target symbol that the voice has no embedding for
weight_decay: 0.0
critic: whisper # the guiding recognizer: a shipped head, or a file from `tailtune ruler fit`
parameters: null # a ParameterSet, such as tailtune.LoRA; by default every weight in the scope
optimizer:
  _target_: tailtune.training.muon.Muon
  momentum: 0.9
objectives:
  recognition:
    _target_: tailtune.training.objectives.RecognitionLoss
    weight: 1.0 # the gradient norm of each phrase
    noise: 0.3 # scales the prior's standard deviation; 0 takes its mean
    margin: 6.0 # is subtracted from the logit of a target phone
    emphasis: 1.5 # multiplies the gradient within context_width tokens of a target symbol
    context_width: 3
    decoder_phrases: 160
    decoder_steps: 800
    decoder_lr: 3.0e-3
  distillation:
    _target_: tailtune.training.objectives.PriorDistillation
    weight: 6.0e-4
    scale_weight: 3.0
    state_weight: 50.0
    duration_weight: 50.0
    target_weight: 0.1 # multiplies the distance within context_width tokens of a target symbol
    context_width: 3
    lengthening: 0.35 # of the duration of a target symbol
