question: >
  Does the default command fix the weakest letters of voices that it was not developed on, and improve their sentences?
development: >
  The recipe was chosen on en_US-ljspeech-medium, with selection words and the gate's sentences. Each test voice is
  trained once, with seed 0, from an empty cache.
targets: >
  For each voice, under the wav2vec2 head. On reserve words, the target letters close at least 75% of their distance to
  the human floor, and the accuracy of the other letters does not fall. On 200 short test-clean sentences from Piper's
  runtime, phone error falls by at least 25% of itself and PocketSphinx's word error by 20%, predicted MOS falls by at
  most 0.05, mean duration moves by at most 5%, and the speaker distance is within the calibrated threshold. The command
  takes at most 25 minutes on 2 cores without bf16, or 10 with it.
config:
  experiment: finetune
  recipe: asr_guided
  voice.name: [en_US-john-medium, en_US-bryce-medium, en_US-norman-medium]
  seed: 0
files: [run.py, piper_sentences.py, speakers.py]
