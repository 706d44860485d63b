"""Networks and transforms that are used in training and are not exported with the voice."""
