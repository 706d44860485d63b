# Audio files that an external TTS system synthesized from the texts of task=items. Set voice.source.
_target_: tailtune.voices.folder.FolderVoice
source: ??? # directory of the audio files
