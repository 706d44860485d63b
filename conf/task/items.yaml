# @package _global_
# Write the texts of the pronunciation audit, for an external TTS system to synthesize.
task: items
