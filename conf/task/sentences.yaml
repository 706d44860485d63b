# @package _global_
# Write the sentences of the word error evaluation, for an external TTS system to synthesize.
task: sentences
words:
  sentences: 100 # number sampled from the corpus
  enrich: 0.5 # fraction of the sentences that is selected for containing a very rare word
  max_words: 30 # per sentence; in a script without word spacing, two characters count as one word
  takes: null # seeds per voice; null is 4 for a single stochastic voice, and otherwise 1
  spellings: openai/whisper-base # Hub name or directory with Whisper's normalizer.json
