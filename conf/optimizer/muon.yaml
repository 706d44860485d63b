# Muon for the convolution kernels, and AdamW for all other weights.
_target_: tailtune.training.muon.Muon
momentum: 0.9
