# Whisper base, PocketSphinx and wav2vec2 base, for English. Needs the extra `words`.
_target_: tailtune.recognisers.load.load_recognisers
a: openai/whisper-base # first referee: a Whisper or CTC model, pocketsphinx, espnet/owsm…, or a CSV file of transcripts
b: pocketsphinx # second referee; pocketsphinx needs pip install '.[words]' in a clone
c: facebook/wav2vec2-base-960h # evaluator, whose errors the referees check
espnet_python: null # for OWSM: path of the Python 3.12 or 3.13 of an environment with espnet
