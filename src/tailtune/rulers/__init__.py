"""Phone recognizers, which the config calls rulers."""
