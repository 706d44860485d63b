"""Tables, figures, the HTML page and wandb."""
