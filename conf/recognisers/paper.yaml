# Whisper large-v3-turbo, wav2vec2 large and OWSM v3.1, as published. Set recognisers.espnet_python.
_target_: tailtune.recognisers.load.load_recognisers
a: openai/whisper-large-v3-turbo # first referee
b: facebook/wav2vec2-large-960h-lv60-self # second referee
c: espnet/owsm_v3.1_ebf # evaluator, whose errors the referees check
espnet_python: ??? # for OWSM: path of the Python 3.12 or 3.13 of an environment with espnet
