"""Loading and exporting Coqui's VITS checkpoints. An export is a copy of the source with the changed weights."""

import copy
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, override

import torch
from TTS.tts.configs.vits_config import VitsConfig
from TTS.tts.models.vits import VitsCharacters
from TTS.tts.utils.languages import LanguageManager, normalize_language
from TTS.tts.utils.text import cleaners
from TTS.tts.utils.text.characters import Graphemes, IPAPhonemes

from tailtune.errors import UserError
from tailtune.storage.files import read_json, write_json
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.voices.base import FrontEnd, Layout
from tailtune.voices.characters import CharacterFrontEnd
from tailtune.voices.checkpoint_io import list_checkpoints, read_weights, wrap_format_errors, write_checkpoint
from tailtune.voices.cleaning import Cleaner
from tailtune.voices.phonemes import PhonemeFrontEnd
from tailtune.voices.vits.coqui_download import download_coqui_model
from tailtune.voices.vits.language_embedding import (
    LANGUAGE_EMBEDDING_KEY,
    build_network_with_language,
    unfold_language_bias,
)
from tailtune.voices.vits.network import EMBEDDING_KEY, build_network, infer_config
from tailtune.voices.vits.state_dict_mapping import StateDictMapper, create_lazy_loader
from tailtune.voices.vits.synthesis import Sampling
from tailtune.voices.vits.voice import VitsVoice, resolve_speaker_id

_GENERATOR_PREFIX = r"(?!disc\.)"
_DISCRIMINATOR_PREFIX = r"disc\."
# An allowlist, because coqui would import any class that a config names.
_CHARACTER_CLASSES = {cls.__name__: cls for cls in (VitsCharacters, Graphemes, IPAPhonemes)}
_REQUIRED_MODEL_ARGS = {
    "use_d_vector_file": False,
    "encoder_sample_rate": None,
    "dilation_rate_flow": 1,
    "dilation_rate_posterior_encoder": 1,
}
_SPEAKER_FILE_NAMES = ("speaker_ids.json", "speaker_ids.pth", "speakers.json", "speakers.pth")
_ESPEAK_CODES = {"en": "en-us", "zh-cn": "cmn"}


@dataclass(frozen=True)
class CoquiCleaner(Cleaner):
    """A text normalizer that calls the function `name` of coqui's `cleaners` module."""

    name: str
    language: str | None

    @override
    def __call__(self, text: str) -> str:
        return getattr(cleaners, self.name)(text, lang=self.language)


def load_coqui(source: str | Path = "tts_models/en/ljspeech/vits", speaker: str | int | None = None) -> VitsVoice:
    """Load a Coqui VITS model.

    `source` is a Coqui model name, a checkpoint beside its `config.json`, or their directory. `speaker` is a name or
    an index, for a multi-speaker model.
    """
    path = _resolve_source(str(source))
    raw_config = read_json(path.with_name("config.json"))
    with wrap_format_errors("a Coqui VITS checkpoint", path):
        config = _parse_config(raw_config, path)
        state_dict = read_weights(path)["model"]
        weights = StateDictMapper(state_dict, prefix=_GENERATOR_PREFIX).get_weights()
        _validate_language_count(path, config, weights)
        network, parts = _build_coqui_network(config, weights)
        languages = _read_language_names(path.parent, config)
        speaker_ids = _read_speaker_ids(path.parent, raw_config)
        characters = _build_characters(config, path)
        if speaker is None and len(network.config.speakers) == 1:
            speaker = 0
        speaker_id = resolve_speaker_id(speaker, speaker_ids, network)
        is_blank_last = type(characters) is VitsCharacters
        args = config.model_args
        return VitsVoice(
            name=path.resolve().parent.name,
            identity=compute_hash(hash_file(path), raw_config, speaker_id)[:16],
            sample_rate=config.audio.sample_rate,
            network=network,
            front_end=_build_front_end(config, characters, path, len(weights[EMBEDDING_KEY]), languages),
            parts=parts,
            writer=partial(_export_voice, path, raw_config, speaker_ids, languages, is_blank_last),
            sampling=Sampling(args.inference_noise_scale, args.inference_noise_scale_dp, args.length_scale),
            speaker=speaker_id,
            discriminator=create_lazy_loader(path, "model", StateDictMapper(state_dict, prefix=_DISCRIMINATOR_PREFIX)),
        )


def _resolve_source(source: str) -> Path:
    """Return the checkpoint's path, downloading the model if `source` is not a local path."""
    path = Path(source).expanduser()
    if path.is_dir():
        checkpoint_paths = [file for file in list_checkpoints(path, "*.pth*") if "speaker" not in file.name]
        if len(checkpoint_paths) != 1:
            raise UserError(
                f"voice.source: {path} contains {len(checkpoint_paths)} checkpoints. Set voice.source to one file."
            )
        return checkpoint_paths[0]
    return path if path.is_file() else download_coqui_model(source)


def _parse_config(raw_config: dict[str, Any], path: Path) -> VitsConfig:
    """Parse the config of the checkpoint `path`. Raise `UserError` if its architecture is unsupported."""
    if raw_config["model"] != "vits":
        raise UserError(f"voice.source: {path} is a {raw_config['model']} model, and only VITS is supported.")
    config = VitsConfig()
    config.from_dict(copy.deepcopy(raw_config))
    for name, expected in _REQUIRED_MODEL_ARGS.items():
        if config.model_args[name] != expected:
            raise UserError(
                f"voice.source: {path} has {name}={config.model_args[name]}, and only {name}={expected} is supported."
            )
    return config


def _validate_language_count(path: Path, config: VitsConfig, weights: dict[str, torch.Tensor]) -> None:
    language_count = len(weights.get(LANGUAGE_EMBEDDING_KEY, ()))
    if language_count != int(config.model_args.use_language_embedding):
        raise UserError(
            f"voice.source: {path} has {language_count} language vectors and use_language_embedding="
            f"{config.model_args.use_language_embedding}. Only a model with one language vector, or without "
            "use_language_embedding, is supported."
        )


def _build_coqui_network(config: VitsConfig, weights: dict[str, torch.Tensor]) -> tuple[Any, dict[str, str]]:
    """Call `build_network` with the architecture of `weights` and the spectrogram settings of `config`."""
    args = config.model_args
    network_config = infer_config(
        weights, config.audio.sample_rate, args.upsample_rates_decoder, args.resblock_dilation_sizes_decoder
    )
    for name in ("win_length", "num_mels", "mel_fmin", "mel_fmax"):
        network_config.audio[name] = config.audio[name]
    if LANGUAGE_EMBEDDING_KEY in weights:
        return build_network_with_language(network_config, weights)
    return build_network(network_config, weights)


def _read_id_file(path: Path) -> dict[str, int]:
    return read_json(path) if path.suffix == ".json" else read_weights(path)


def _read_language_names(directory: Path, config: VitsConfig) -> list[str]:
    """Return the languages as coqui does. The configured path is the training machine's, so only its name is used."""
    args = config.model_args
    if args.use_language_embedding and args.language_ids_file:
        path = directory / PureWindowsPath(args.language_ids_file).name  # splits at both kinds of separator
        if path.is_file():
            return list(_read_id_file(path))
    return list(LanguageManager.parse_language_ids_from_config(config))


def _read_speaker_ids(directory: Path, raw_config: dict[str, Any]) -> dict[str, int]:
    """Return the speaker ids by name, from the config or else from a speaker file in `directory`."""
    if raw_config.get("speakers"):
        return {name: index for index, name in enumerate(raw_config["speakers"])}
    for file_name in _SPEAKER_FILE_NAMES:
        if (directory / file_name).is_file():
            return _read_id_file(directory / file_name)
    return {}


def _build_characters(config: VitsConfig, path: Path) -> Any:
    """Return coqui's character set object, which assigns the token ids."""
    class_path = config.characters and config.characters.characters_class
    default_class_name = "IPAPhonemes" if config.use_phonemes else "Graphemes"
    class_name = class_path.rpartition(".")[2] if class_path else default_class_name
    if class_name not in _CHARACTER_CLASSES:
        raise UserError(
            f"voice.source: {path} has the characters_class {class_path}, and only {list(_CHARACTER_CLASSES)} are "
            "supported."
        )
    return _CHARACTER_CLASSES[class_name].init_from_config(copy.deepcopy(config))[0]


def _build_front_end(config: VitsConfig, characters: Any, path: Path, row_count: int, languages: list[str]) -> FrontEnd:
    if len(characters.vocab) != row_count:
        raise ValueError(f"its config lists {len(characters.vocab)} symbols for {row_count} embedding rows")
    vocabulary = {symbol: token_id for token_id, symbol in enumerate(characters.vocab)}
    cleaner = _build_cleaner(config.text_cleaner, languages)
    blank_id = characters.blank_id if config.add_blank else None
    if config.enable_eos_bos_chars:
        layout = Layout(blank_id, (characters.bos_id,), (characters.eos_id,))
    else:
        layout = Layout(blank_id)
    if not config.use_phonemes:
        return CharacterFrontEnd(vocabulary, layout, cleaner)
    if config.phonemizer not in (None, "espeak"):
        raise UserError(
            f"voice.source: {path} reads the phonemes of {config.phonemizer}, and only espeak's are supported."
        )
    language = _ESPEAK_CODES.get(config.phoneme_language, config.phoneme_language)
    return PhonemeFrontEnd(language, vocabulary, layout, cleaner=cleaner)


def _build_cleaner(name: str | None, languages: list[str]) -> Cleaner:
    if not name:
        return Cleaner()
    if not (name.endswith("_cleaners") and hasattr(cleaners, name)):
        raise ValueError(f"coqui has no text_cleaner {name}")
    first_language, *other_languages = languages
    return CoquiCleaner(name, None if other_languages else normalize_language(first_language))


def _export_voice(
    source_path: Path,
    raw_config: dict[str, Any],
    speaker_ids: dict[str, int],
    languages: list[str],
    is_blank_last: bool,
    voice: VitsVoice,
    output_directory: Path,
) -> Path:
    """Write `model.pth` and a `config.json` that refers to no other file. Return the checkpoint's path."""
    checkpoint = read_weights(source_path)
    config = copy.deepcopy(raw_config)
    weights = voice.get_weights()
    table = weights[EMBEDDING_KEY]
    source_table_shape = checkpoint["model"][EMBEDDING_KEY].shape
    source_row_count = source_table_shape[0]
    if is_blank_last:  # `VitsCharacters` gives the blank the last id, so its row moves after the added rows
        blank_id = source_row_count - 1
        weights[EMBEDDING_KEY] = torch.cat([table[:blank_id], table[source_row_count:], table[[blank_id]]])
    # Added symbols go in the field that coqui appends last to the vocabulary, without sorting.
    last_field = "phonemes" if is_blank_last else "punctuations"
    added_symbols = "".join(voice.list_symbols_from(source_row_count))
    config["characters"][last_field] = (config["characters"].get(last_field) or "") + added_symbols
    config["model_args"]["num_chars"] = len(table)
    if speaker_ids:
        config["speakers"] = sorted(speaker_ids, key=speaker_ids.__getitem__)
        config["speakers_file"] = config["model_args"]["speakers_file"] = None
    mapper = StateDictMapper(checkpoint["model"], prefix=_GENERATOR_PREFIX)
    if LANGUAGE_EMBEDDING_KEY in checkpoint["model"]:
        weights = unfold_language_bias(weights, mapper.get_weights())
        config["languages"] = languages
        config["language_ids_file"] = config["model_args"]["language_ids_file"] = None
    checkpoint["model"] = mapper.patch_state_dict(weights)
    output_path = output_directory / "model.pth"
    write_checkpoint(output_path, {**checkpoint, "config": config}, source_table_shape, len(table))
    write_json(output_directory / "config.json", config)
    return output_path
