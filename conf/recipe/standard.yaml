# Finetune the model, with one learning rate for the embeddings and all other trained weights.
defaults:
  - rows
  - _self_

name: standard
scope: ${standard.scope}
lr: ${oc.select:'standard.rates.${recipe.scope}',${standard.rates.text_encoder}}
row_lr: null # the embeddings use lr
