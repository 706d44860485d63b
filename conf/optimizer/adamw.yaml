# AdamW. Set the learning rates and weight decay under recipe.
_target_: torch.optim.AdamW
betas: null # null uses the pretraining values: [0.8, 0.99] for VITS, [0.9, 0.999] for F5-TTS
eps: null # null uses the pretraining value: 1.0e-9 for VITS, 1.0e-8 for F5-TTS
