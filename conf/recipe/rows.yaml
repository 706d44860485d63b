# Train only the target symbols' embeddings, and freeze all other weights.
name: rows
scope: rows # trained modules: rows (embeddings only), text_encoder, whole, or patterns of module names
lr: null # learning rate of the weights in scope
row_lr: 1.0e-2 # learning rate of the embeddings; null uses lr
updates: 160 # optimizer steps
batch_size: 8 # utterances
warmup: 0 # updates of linear learning-rate warm-up
schedule: constant # learning rate after the warm-up; or linear, cosine
row_init: random # initial value of a new embedding; or mean, zero, copy (of the original letter's)
weight_decay: 0.01 # of the weights in scope
row_weight_decay: 0.0 # of the embeddings
dropout: 0.0 # probability, in the text encoder of VITS or in all of F5-TTS
redraw: false # resample the posterior of each recording at every update
discriminator_warmup: 100 # pretraining steps, if a VITS checkpoint has no discriminator and needs one
critic: null # phone recognizer of the CTC loss, for recipe=repair
parameters: null # a ParameterSet; null trains every weight in scope
module: null # a subclass of FinetuningModule
# Loss terms. A term is computed only if its gradient reaches a trained weight.
objectives:
  kl:
    _target_: tailtune.training.objectives.KLDivergence
    weight: 1.0
  duration:
    _target_: tailtune.training.objectives.Duration
    weight: 1.0
  anchor:
    _target_: tailtune.training.objectives.DurationAnchor
    weight: 1.0
    state_weight: 300.0 # of the hidden states' relative squared distance from the pretrained encoder's
    prior_weight: 30.0 # of the prior's squared distance from the pretrained encoder's
    context_width: 4 # tokens on each side of a trained symbol that are exempt
  mel:
    _target_: tailtune.training.objectives.MelReconstruction
    weight: 45.0
  adversarial:
    _target_: tailtune.training.objectives.Adversarial
    weight: 1.0
  feature:
    _target_: tailtune.training.objectives.FeatureMatching
    weight: 1.0
  flow_matching:
    _target_: tailtune.training.objectives.FlowMatching
    weight: 1.0
# Fitting of the networks that training needs and a VITS checkpoint lacks.
auxiliary:
  posterior_sentences: 256 # synthesized sentences for fitting the posterior encoder
  posterior_steps: 1000 # optimizer steps on those sentences
  posterior_lr: 2.0e-3 # learning rate on those sentences
  posterior_warmup_lr: 1.0e-3 # learning rate for pretraining the posterior encoder on the corpus
  posterior_mel_weight: 45.0 # weight of the mel loss in that pretraining
  discriminator_warmup_lr: 2.0e-4 # learning rate for pretraining a new discriminator
  weight_decay: 0.05 # for fitting the posterior encoder and the mel decoder
  gradient_clip_val: 10.0 # maximum gradient norm in those fits
