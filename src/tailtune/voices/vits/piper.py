"""Loading and exporting Piper voices: ONNX exports and training checkpoints, each with a JSON config."""

import ast
import re
from functools import partial
from pathlib import Path
from typing import Any

from tailtune.errors import UserError
from tailtune.storage.files import read_json, write_json
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.storage.hub import download_file
from tailtune.voices.checkpoint_io import list_checkpoints, read_weights, wrap_format_errors, write_checkpoint
from tailtune.voices.vits.network import EMBEDDING_KEY, build_network, infer_config
from tailtune.voices.vits.piper_config import build_export_config, build_front_end, read_sampling
from tailtune.voices.vits.piper_onnx import read_onnx, write_onnx
from tailtune.voices.vits.state_dict_mapping import ORIGINAL, StateDictMapper, create_lazy_loader
from tailtune.voices.vits.voice import VitsVoice, resolve_speaker_id

_VOICE_REPOSITORY = "rhasspy/piper-voices"
_CHECKPOINT_REPOSITORY = "rhasspy/piper-checkpoints"
_VOICE_NAME_PATTERN = re.compile(
    r"(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})-(?P<voice>\w+)-(?P<quality>x_low|low|medium|high)"
)
_HUB_PATH_PATTERN = re.compile(r"(?P<repository>\w[\w.-]*/[\w.-]+)/(?P<file_name>.+\.(?:onnx|ckpt))")
_GENERATOR_PREFIX = r"model_g\."
_DISCRIMINATOR_PREFIX = r"model_d\."


def load_piper(source: str | Path = "en_US-ljspeech-medium", speaker: str | int | None = None) -> VitsVoice:
    """Load a Piper voice.

    `source` is a name such as `en_US-john-medium`, an `.onnx` or `.ckpt` file or its directory, or a hub path
    `owner/repository/file`. `speaker` is a name or an index, for a multi-speaker voice.
    """
    model_path, config_path = _resolve_source(str(source))
    config = read_json(config_path)
    with wrap_format_errors(f"a Piper voice that {config_path.name} describes", model_path):
        if model_path.suffix == ".ckpt":
            checkpoint = read_weights(model_path)
            weights = StateDictMapper(checkpoint["state_dict"], ORIGINAL, _GENERATOR_PREFIX).get_weights()
            strides = _read_hyperparameter(checkpoint, "upsample_rates")
            dilations = _read_hyperparameter(checkpoint, "resblock_dilation_sizes")
            discriminator_mapper = StateDictMapper(checkpoint["state_dict"], ORIGINAL, _DISCRIMINATOR_PREFIX)
            discriminator = create_lazy_loader(model_path, "state_dict", discriminator_mapper)
        else:
            weights, strides, dilations = read_onnx(model_path)
            discriminator = None
        front_end = build_front_end(config, config_path, len(weights[EMBEDDING_KEY]))
        sample_rate = config["audio"]["sample_rate"]
        network, parts = build_network(infer_config(weights, sample_rate, strides, dilations), weights)
        speaker_id = resolve_speaker_id(speaker, config.get("speaker_id_map") or {}, network)
        return VitsVoice(
            name=model_path.stem,
            identity=compute_hash(hash_file(model_path), config, speaker_id)[:16],
            sample_rate=sample_rate,
            network=network,
            front_end=front_end,
            parts=parts,
            writer=partial(_export_voice, model_path, config),
            sampling=read_sampling(config),
            speaker=speaker_id,
            discriminator=discriminator,
        )


def _read_hyperparameter(checkpoint: dict[str, Any], name: str) -> Any:
    """Return a hyperparameter that is stored as a Python literal or as its string."""
    return ast.literal_eval(str(checkpoint["hyper_parameters"][name]))


def _resolve_source(source: str) -> tuple[Path, Path]:
    """Return the paths of the model and of its config, downloading both if `source` is not a local path."""
    path = Path(source).expanduser()
    if path.is_dir():
        model_paths = list_checkpoints(path, "*.onnx", "*.ckpt")
        if len(model_paths) != 1:
            raise UserError(
                f"voice.source: {path} contains {len(model_paths)} .onnx or .ckpt files. "
                "Set voice.source to one file, or select the directory's format with voice=."
            )
        path = model_paths[0]
    if not path.is_file():
        return _download_voice(source)
    config_path = path.with_name(path.name + ".json")
    if path.suffix == ".ckpt" and not config_path.exists():
        config_path = path.with_name("config.json")
    return path, config_path


def _download_voice(source: str) -> tuple[Path, Path]:
    repository, file_name = _parse_hub_source(source)
    if file_name.endswith(".onnx"):
        config_name = file_name + ".json"
    else:
        config_name = Path(file_name).with_name("config.json").as_posix()
    repository_type = "dataset" if repository == _CHECKPOINT_REPOSITORY else "model"
    config_path = download_file(repository, config_name, "voice.source", repository_type)
    return download_file(repository, file_name, "voice.source", repository_type), config_path


def _parse_hub_source(source: str) -> tuple[str, str]:
    """Return the hub repository and the model's file name in it."""
    if match := _VOICE_NAME_PATTERN.fullmatch(source):
        directory = "/".join(match.group("language", "locale", "voice", "quality"))
        return _VOICE_REPOSITORY, f"{directory}/{source}.onnx"
    # If its first component exists locally, `source` is a mistyped relative path.
    if (match := _HUB_PATH_PATTERN.fullmatch(source)) and not Path(Path(source).parts[0]).exists():
        return match["repository"], match["file_name"]
    raise UserError(f"voice.source: {source} is neither a file nor a Piper voice name such as en_US-john-medium.")


def _export_voice(source_path: Path, config: dict[str, Any], voice: VitsVoice, output_directory: Path) -> Path:
    """Write a copy of the source model with the voice's weights, and its config. Return the model's path."""
    output_path = output_directory / source_path.name
    row_count = len(voice.table)
    if source_path.suffix == ".ckpt":
        checkpoint = read_weights(source_path)
        source_table_shape = checkpoint["state_dict"]["model_g.enc_p.emb.weight"].shape
        mapper = StateDictMapper(checkpoint["state_dict"], ORIGINAL, _GENERATOR_PREFIX)
        checkpoint["state_dict"] = mapper.patch_state_dict(voice.get_weights())
        checkpoint["hyper_parameters"]["num_symbols"] = row_count
        write_checkpoint(output_path, checkpoint, source_table_shape, row_count)
    else:
        write_onnx(source_path, voice.get_weights(), output_path)
    config_path = output_path.with_name(output_path.name + ".json")
    write_json(config_path, build_export_config(config, voice.front_end, row_count))
    return output_path
