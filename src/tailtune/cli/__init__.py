"""Entry points: the only code that composes Hydra configs."""
