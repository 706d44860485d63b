# @package _global_
# Measure three workarounds for a mispronounced consonant at the start of an utterance.
task: onset
cut: durations # locates the end of the lead-in: the model's durations, or ruler (the phone recognizer's alignment)
