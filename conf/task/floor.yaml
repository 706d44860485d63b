# @package _global_
# Measure a phone recognizer's accuracy on human recordings, as the baseline for scoring TTS models.
task: floor
