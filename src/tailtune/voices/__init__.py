"""Text-to-speech models that implement the protocols of `base`."""
