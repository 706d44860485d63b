# @package _global_
# List the symbols that the language needs and the model's vocabulary lacks. Synthesizes nothing.
task: missing_rows
