# F5-TTS, which clones the speaker of a reference recording. Needs the extra `f5`.
# Install the extra with pip install '.[f5]' in a clone.
_target_: tailtune.voices.load.load_voice
format: f5
source: F5TTS_v1_Base # or F5TTS_Base, or a checkpoint path
base: null # for a checkpoint path: F5TTS_v1_Base or F5TTS_Base, whichever it was trained from
reference: null # audio file with 1 to 12 s of speech; null uses the example of the f5-tts package
reference_text: null # transcript of reference
vocoder: charactr/vocos-mel-24khz # Hub name or directory
steps: 32 # ODE solver steps per clip
weights: auto # trained or averaged (EMA); auto uses the trained weights if the checkpoint has them
