"""F5-TTS voices, built on the `f5-tts` package."""
