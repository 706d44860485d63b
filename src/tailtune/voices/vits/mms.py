"""Loading and exporting transformers' `VitsModel`, such as MMS-TTS. An export is a patched copy of the source."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, override

from safetensors.torch import save_file
from torch import Tensor

from tailtune.errors import UserError
from tailtune.storage.files import read_json, write_atomically, write_json
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.storage.hub import download_file, fetch_model_file
from tailtune.text.languages import get_mms_code
from tailtune.voices.base import FrontEnd, Layout
from tailtune.voices.characters import CharacterFrontEnd
from tailtune.voices.checkpoint_io import read_weights, wrap_format_errors
from tailtune.voices.cleaning import Cleaner, romanize_text
from tailtune.voices.phonemes import PhonemeFrontEnd
from tailtune.voices.vits.network import build_network, infer_config
from tailtune.voices.vits.state_dict_mapping import ORIGINAL, Renames, StateDictMapper, WeightLoader, create_lazy_loader
from tailtune.voices.vits.synthesis import Sampling
from tailtune.voices.vits.voice import VitsVoice, resolve_speaker_id

# From transformers' weight names to coqui's.
RENAMES: Renames = [
    (r"\.embed_tokens\.", ".emb."),
    (r"^embed_speaker\.", "emb_g."),
    (r"\.project\.", ".proj."),
    (r"\.layers\.(\d+)\.attention\.", r".attn_layers.\1."),
    (r"\.([qkvo])(?:ut)?_proj\.", r".conv_\1."),
    (r"\.layers\.(\d+)\.layer_norm\.", r".norm_layers_1.\1."),
    (r"\.layers\.(\d+)\.final_layer_norm\.", r".norm_layers_2.\1."),
    (r"\.layers\.(\d+)\.feed_forward\.", r".ffn_layers.\1."),
    (r"(\.norm\w*(?:\.\d+)?)\.weight$", r"\1.gamma"),
    (r"(\.norm\w*(?:\.\d+)?)\.bias$", r"\1.beta"),
    (r"conv_dds\.", "convs."),
    (r"convs_dilated\.", "convs_sep."),
    (r"convs_pointwise\.", "convs_1x1."),
    (r"^((?:flow|duration_predictor|posterior_encoder)\..*)conv_(pre|proj|post)\.", r"\1\2."),
    (r"\.wavenet\.", ".enc."),
    (r"\.translate$", ".translation"),
    (r"^decoder\.upsampler\.", "decoder.ups."),
    (r"^decoder\.cond\.", "decoder.cond_layer."),
    (r"^decoder\.", "waveform_decoder."),
    (r"\.final_conv\.", ".conv_post."),
    (r"^discriminators\.", "nets."),
]
# finetune-hf-vits stores the generator and the discriminator in one file.
_GENERATOR_PREFIX = r"(?!discriminator\.)"
_DISCRIMINATOR_PREFIX = r"discriminator\."
_DISCRIMINATOR_FILE_NAME = "D_100000.pth"  # of Meta's original training checkpoints
_REPOSITORY_PREFIX = "facebook/mms-tts-"
_MMS_CODE_PATTERN = re.compile(r"[a-z]{3}(-[\w-]+)?")
# Settings that the weights' shapes do not determine, and that coqui's network hard-codes.
_REQUIRED_SETTINGS = {
    "hidden_act": "relu",
    "layer_norm_eps": 1e-5,
    "leaky_relu_slope": 0.1,
    "wavenet_dilation_rate": 1,
    "duration_predictor_tail_bound": 5.0,
}
_BLANK_TOKEN = "<pad>"  # names id 0 in an export, if the letter that shared that id now has a dedicated row


@dataclass(frozen=True)
class MmsCleaner(Cleaner):
    """The text normalizer of transformers' `VitsTokenizer`.

    Text is lowercased, except for `capitals`, the uppercase letters of the vocabulary. None disables lowercasing.
    """

    capitals: str | None
    romanian: bool
    uroman: bool

    @override
    def __call__(self, text: str) -> str:
        if self.capitals is not None:
            text = "".join(character if character in self.capitals else character.lower() for character in text)
        if self.romanian:
            text = text.replace("ț", "ţ")
        return romanize_text(text) if self.uroman else text


def load_mms(source: str | Path = "eng", speaker: int | None = None) -> VitsVoice:
    """Load a transformers `VitsModel`.

    `source` is a directory, a hub repository, an MMS language code, or an espeak-ng code such as `hi`. `speaker` is an
    index, for a multi-speaker model.
    """
    model_source = _resolve_source(str(source))
    config = read_json(fetch_model_file(model_source, "voice.source", "config.json"))
    tokenizer_config = read_json(fetch_model_file(model_source, "voice.source", "tokenizer_config.json"))
    vocabulary = read_json(fetch_model_file(model_source, "voice.source", "vocab.json"))
    path = fetch_model_file(model_source, "voice.source", "model.safetensors", "pytorch_model.bin")
    with wrap_format_errors("a transformers VitsModel", path):
        _validate_config(config, model_source)
        state_dict = read_weights(path)
        weights = StateDictMapper(state_dict, RENAMES, _GENERATOR_PREFIX).get_weights()
        sample_rate = config["sampling_rate"]
        network_config = infer_config(weights, sample_rate, config["upsample_rates"], config["resblock_dilation_sizes"])
        network, parts = build_network(network_config, weights)
        if not network_config.model_args.use_sdp:
            for norm in (network.duration_predictor.norm_1, network.duration_predictor.norm_2):
                norm.eps = _REQUIRED_SETTINGS["layer_norm_eps"]
        speaker_id = resolve_speaker_id(speaker, {}, network)
        return VitsVoice(
            name=Path(model_source).resolve().name,
            identity=compute_hash(hash_file(path), config, tokenizer_config, vocabulary, speaker_id)[:16],
            sample_rate=sample_rate,
            network=network,
            front_end=_build_front_end(tokenizer_config, vocabulary),
            parts=parts,
            writer=partial(_export_voice, path, config, tokenizer_config),
            sampling=Sampling(config["noise_scale"], config["noise_scale_duration"], 1 / config["speaking_rate"]),
            speaker=speaker_id,
            discriminator=_create_discriminator_loader(model_source, path, state_dict),
        )


def _resolve_source(source: str) -> str:
    """Return the directory or hub repository that `source` names."""
    directory = Path(source).expanduser()
    if directory.is_dir():
        return str(directory)
    if "/" in source:
        return source
    if mms_code := get_mms_code(source):
        return _REPOSITORY_PREFIX + mms_code
    if _MMS_CODE_PATTERN.fullmatch(source):
        return _REPOSITORY_PREFIX + source
    raise UserError(
        f"voice.source: no MMS-TTS voice is known for {source}. Set voice.source to a three-letter code or a directory."
    )


def _validate_config(config: dict[str, Any], model_source: str) -> None:
    for name, expected in _REQUIRED_SETTINGS.items():
        if config.get(name, expected) != expected:
            raise UserError(
                f"voice.source: {model_source} has {name}={config[name]}, and only {name}={expected} is supported."
            )


def _build_front_end(tokenizer_config: dict[str, Any], vocabulary: dict[str, int]) -> FrontEnd:
    """Build a front end that inserts blanks as Meta's implementation does.

    transformers omits a blank where the letter with id 0 is first, last or doubled.
    """
    layout = Layout(0 if tokenizer_config.get("add_blank", True) else None)
    if tokenizer_config.get("phonemize", True):
        return PhonemeFrontEnd("en-us", dict(vocabulary), layout)
    should_normalize = tokenizer_config.get("normalize", True)
    capitals = "".join(sorted(symbol for symbol in vocabulary if len(symbol) == 1 and symbol != symbol.lower()))
    cleaner = MmsCleaner(
        capitals=capitals if should_normalize else None,
        romanian=tokenizer_config.get("language") == "ron",
        uroman=tokenizer_config.get("is_uroman", False),
    )
    return CharacterFrontEnd(dict(vocabulary), layout, cleaner, strip=should_normalize)


def _create_discriminator_loader(model_source: str, path: Path, state_dict: dict[str, Tensor]) -> WeightLoader | None:
    """Return a loader of the discriminator in `state_dict`, or else of Meta's original one, if either exists."""
    if loader := create_lazy_loader(path, None, StateDictMapper(state_dict, RENAMES, _DISCRIMINATOR_PREFIX)):
        return loader
    if Path(model_source, _DISCRIMINATOR_FILE_NAME).is_file() or model_source.startswith(_REPOSITORY_PREFIX):
        return partial(_load_original_discriminator, model_source)
    return None


def _load_original_discriminator(model_source: str) -> dict[str, Tensor]:
    path = Path(model_source, _DISCRIMINATOR_FILE_NAME)
    if not path.is_file():
        mms_code = model_source.removeprefix(_REPOSITORY_PREFIX)
        path = download_file("facebook/mms-tts", f"full_models/{mms_code}/{path.name}", "voice.source")
    return StateDictMapper(read_weights(path)["model"], ORIGINAL).get_weights()


def _export_voice(
    source_path: Path,
    config: dict[str, Any],
    tokenizer_config: dict[str, Any],
    voice: VitsVoice,
    output_directory: Path,
) -> Path:
    """Write the model and its tokenizer, and return `output_directory`, which `from_pretrained` loads."""
    mapper = StateDictMapper(read_weights(source_path), RENAMES, _GENERATOR_PREFIX)
    state_dict = {name: weight.contiguous() for name, weight in mapper.patch_state_dict(voice.get_weights()).items()}
    with write_atomically(output_directory / "model.safetensors") as temporary_path:
        save_file(state_dict, temporary_path, {"format": "pt"})
    # `added_tokens_decoder` would give <unk> the id of the first added row.
    tokenizer_config = {name: value for name, value in tokenizer_config.items() if name != "added_tokens_decoder"}
    tokenizer_config["split_special_tokens"] = True  # or transformers omits blanks beside the letter with id 0
    vocabulary = dict(voice.front_end.vocabulary)
    if 0 not in vocabulary.values():
        vocabulary[_BLANK_TOKEN] = 0
        tokenizer_config["pad_token"] = _BLANK_TOKEN
    write_json(output_directory / "vocab.json", vocabulary)
    write_json(output_directory / "tokenizer_config.json", tokenizer_config)
    write_json(output_directory / "config.json", {**config, "vocab_size": len(voice.table)})
    return output_directory
