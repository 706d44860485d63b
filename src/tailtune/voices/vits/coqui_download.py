"""Atomic downloads of Coqui's pretrained models into coqui's model directory."""

import logging
import shutil
import zipfile
from pathlib import Path

from filelock import FileLock
from TTS.utils.manage import ModelManager

from tailtune.errors import UserError
from tailtune.storage.hub import create_download_error, require_download_enabled
from tailtune.voices.checkpoint_io import list_checkpoints

logger = logging.getLogger(__name__)

# coqui's model index records neither the phonemizer nor the architecture.
_GRUUT_MODELS = {"tts_models/de/thorsten/vits"}
_OTHER_VITS_MODELS = {"tts_models/en/jenny/jenny"}
_ZIP_SIGNATURE = b"PK"


def download_coqui_model(name: str) -> Path:
    """Return the checkpoint path of a model such as `tts_models/en/ljspeech/vits`, downloading it if necessary."""
    manager = ModelManager()
    _validate_model_name(name, manager)
    logging.getLogger(ModelManager.__module__).disabled = True  # it would log a traceback before it raises
    model_type, language, dataset, model = name.split("/")
    model_directory = manager.output_prefix / name.replace("/", "--")
    try:
        if "repo_id" in manager.models_dict[model_type][language][dataset][model]:  # the hub client is atomic
            if not model_directory.is_dir():
                require_download_enabled(name)
            return manager.download_model(name)[0]
        manager.output_prefix.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{model_directory}.lock"):
            if not _is_download_complete(model_directory):
                require_download_enabled(name)
                logger.info(f"Downloading {name}")
                _download_atomically(name, model_directory)
            return manager.download_model(name)[0]  # this points the paths in config.json at model_directory
    except Exception as error:  # coqui propagates the exceptions of its HTTP client and of zipfile
        raise create_download_error(name, "voice.source", error) from None


def _validate_model_name(name: str, manager: ModelManager) -> None:
    if "/fairseq/" in name:
        raise UserError(f"voice.source: {name} is an MMS-TTS voice. Use voice=mms voice.source={name.split('/')[1]}.")
    if name not in manager.list_tts_models():
        raise UserError(
            f"voice.source: {name} is neither a file nor a Coqui model name such as tts_models/en/ljspeech/vits."
        )
    if name in _GRUUT_MODELS:
        raise UserError(
            f"voice.source: {name} reads the phonemes of gruut, and only espeak's are supported. "
            "Choose a model that reads characters or espeak's phonemes."
        )
    if "vits" not in name.rpartition("/")[2] and name not in _OTHER_VITS_MODELS:
        raise UserError(f"voice.source: {name} is not a plain VITS model, and only VITS is supported.")


def _download_atomically(name: str, model_directory: Path) -> None:
    """Download into a staging directory, then rename. coqui treats any existing `model_directory` as complete."""
    staging_directory = model_directory.with_name(f".partial-{model_directory.name}")
    shutil.rmtree(staging_directory, ignore_errors=True)  # left by a killed process
    try:
        manager = ModelManager(output_prefix=staging_directory)
        manager.download_model(name)
        if model_directory.exists():
            shutil.rmtree(model_directory)
        (manager.output_prefix / model_directory.name).rename(model_directory)
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)


def _is_download_complete(model_directory: Path) -> bool:
    """Return False for the remains of an interrupted download by coqui: its archive, or missing or truncated files."""
    config_path = model_directory / "config.json"
    checkpoint_paths = list_checkpoints(model_directory, "*.pt*")
    if not checkpoint_paths or not config_path.is_file() or not config_path.stat().st_size:
        return False
    return not any(model_directory.glob("tts_models*.zip")) and not any(map(_is_truncated, checkpoint_paths))


def _is_truncated(checkpoint_path: Path) -> bool:
    with checkpoint_path.open("rb") as file:
        is_zip_format = _ZIP_SIGNATURE.startswith(file.read(len(_ZIP_SIGNATURE)))
    return is_zip_format and not zipfile.is_zipfile(checkpoint_path)
