# @package _global_
# Train 12 new symbols for known sounds, and score them on few words. Takes about two minutes.
task: e2
