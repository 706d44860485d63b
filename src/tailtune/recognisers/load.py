"""Creation of the word verifier's three recognizers from their config values."""

from pathlib import Path

from tailtune.recognisers.base import Recogniser
from tailtune.recognisers.file import TranscriptFile
from tailtune.recognisers.owsm import OwsmRecognizer
from tailtune.recognisers.pretrained import PretrainedRecognizer
from tailtune.recognisers.sphinx import SphinxRecognizer

RecognizersByRole = dict[str, Recogniser | TranscriptFile]  # by role: A, B and C


def load_recognisers(
    a: str = "openai/whisper-base",
    b: str = "pocketsphinx",
    c: str = "facebook/wav2vec2-base-960h",
    espnet_python: Path | str | None = None,
) -> RecognizersByRole:
    """Create the referees A and B and the evaluator C. No model is downloaded or loaded until its first use.

    Each is a Whisper or CTC model by hub name or directory, `espnet/owsm…`, a CSV or TSV file, or `pocketsphinx`,
    which needs the extra `words`.
    """
    sources = {"A": a, "B": b, "C": c}
    python_path = Path(espnet_python) if espnet_python else None
    return {
        role: _create_recognizer(source, f"recognisers.{role.lower()}", python_path) for role, source in sources.items()
    }


def _create_recognizer(source: str, config_key: str, espnet_python: Path | None) -> Recogniser | TranscriptFile:
    # mypy treats a cached_property as read-only, so it rejects the lazy recognizers' `identity`.
    path = Path(source).expanduser()
    if source == "pocketsphinx":
        return SphinxRecognizer(config_key)
    if source.startswith("espnet/"):
        return OwsmRecognizer(source, espnet_python)  # type: ignore[return-value]
    if path.is_file() or path.suffix.lower() in (".csv", ".tsv"):
        return TranscriptFile(path)
    return PretrainedRecognizer(str(path) if path.is_dir() else source, config_key)  # type: ignore[return-value]
