# @package _global_
# Audit a model's pronunciation of every consonant letter against the accuracy on human speech.
task: letters
training_text: null # file with the model's training text, to relate accuracy to letter frequency
