"""Loading and exporting F5-TTS checkpoints and their vocabularies."""

import logging
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple, override

from pydantic import PositiveInt
from safetensors.torch import save_file

from tailtune.errors import UserError
from tailtune.storage.files import read_json, read_text, write_atomically, write_json, write_text
from tailtune.storage.hashing import compute_hash, hash_file
from tailtune.storage.hub import download_file
from tailtune.voices.base import Layout
from tailtune.voices.characters import CharacterFrontEnd
from tailtune.voices.checkpoint_io import list_checkpoints, wrap_format_errors
from tailtune.voices.cleaning import Cleaner
from tailtune.voices.f5.network import (
    EMA_PREFIX,
    EMBEDDING_KEY,
    build_network,
    extract_transformer_weights,
    load_vocoder,
    read_state_dicts,
    select_variant,
)
from tailtune.voices.f5.reference import read_identity_samples, read_reference
from tailtune.voices.f5.voice import F5Voice

logger = logging.getLogger(__name__)


class _BaseModel(NamedTuple):
    """A pretrained model's file on the hub, and the `DiT` arguments that the shapes of its weights do not determine."""

    file_name: str
    transformer_options: dict[str, Any]


SAMPLE_RATE = 24_000
_BASE_MODELS = {
    "F5TTS_v1_Base": _BaseModel("model_1250000.safetensors", {}),
    "F5TTS_Base": _BaseModel("model_1200000.safetensors", {"text_mask_padding": False, "pe_attn_head": 1}),
}
_BASE_FILE_NAME = "base.json"  # records `voice.base` in an export
_VOCABULARY_FILE_NAME = "vocab.txt"
_EXAMPLE_TRANSCRIPT = "Some call me nature, others call me mother nature."  # of the reference in the f5-tts package


@dataclass(frozen=True)
class F5Cleaner(Cleaner):
    """A text normalizer that replaces semicolons with commas, and curly quotes with straight ones."""

    @override
    def __call__(self, text: str) -> str:
        return text.translate(str.maketrans(";“”‘’", ",\"\"''"))


def load_f5(
    source: str | Path = "F5TTS_v1_Base",
    base: Literal["F5TTS_v1_Base", "F5TTS_Base"] | None = None,
    reference: Path | None = None,
    reference_text: str | None = None,
    vocoder: str = "charactr/vocos-mel-24khz",
    steps: PositiveInt = 32,
    weights: Literal["auto", "trained", "averaged"] | None = None,
) -> F5Voice:
    """Load an F5-TTS model. `source` is a pretrained model's name, or a checkpoint of `base` or its directory.

    A `vocab.txt` beside a checkpoint replaces the package's. `weights` selects the trained weights or their
    exponential moving average. `auto` prefers the trained ones. None prefers the average, as upstream's inference does.
    """
    if not find_spec("f5_tts"):
        raise UserError("voice=f5 needs the extra f5. In a clone of the repository, run: pip install '.[f5]'")
    if (reference is None) != (reference_text is None):
        raise UserError("Set voice.reference and voice.reference_text together: a recording and its transcript.")
    examples_directory = Path(str(files("f5_tts") / "infer" / "examples" / _VOCABULARY_FILE_NAME)).parent
    reference_path = reference.expanduser() if reference else examples_directory / "basic" / "basic_ref_en.wav"
    reference_samples = read_reference(reference_path, SAMPLE_RATE)
    transcript = reference_text or _EXAMPLE_TRANSCRIPT

    path, base_name = _resolve_source(str(source), base)
    vocabulary_path = path.with_name(_VOCABULARY_FILE_NAME)
    if not vocabulary_path.is_file():
        vocabulary_path = examples_directory / _VOCABULARY_FILE_NAME
    symbols = read_text(vocabulary_path).removesuffix("\n").split("\n")  # not stripped: the first symbol is a space
    vocabulary = {symbol: token_id for token_id, symbol in enumerate(symbols, 1)}  # id 0 is the filler token

    with wrap_format_errors("an F5-TTS checkpoint", path):
        state_dicts = read_state_dicts(path)
        variant = select_variant(list(state_dicts), weights, path)
        state_dict = extract_transformer_weights(state_dicts[variant])
        symbol_count = len(state_dict[EMBEDDING_KEY]) - 1
        if symbol_count != len(symbols):
            raise UserError(
                f"voice.source: {path} has {symbol_count} symbols, but {vocabulary_path} lists {len(symbols)}. "
                f"Put the model's {_VOCABULARY_FILE_NAME} beside the checkpoint."
            )
        network = build_network(state_dict, _BASE_MODELS[base_name].transformer_options)

    identity_samples = read_identity_samples(reference_path, SAMPLE_RATE)
    identity_parts = [hash_file(path), base_name, symbols, identity_samples, transcript, steps]
    if len(state_dicts) > 1:
        logger.info(f"{path.name} has trained and averaged weights. Loaded the {variant} ones (voice.weights).")
        if variant == "trained":
            identity_parts.append(variant)
    return F5Voice(
        name=str(source) if source in _BASE_MODELS else path.resolve().parent.name,
        identity=compute_hash(*identity_parts)[:16],
        sample_rate=SAMPLE_RATE,
        network=network,
        front_end=CharacterFrontEnd(vocabulary, Layout(), F5Cleaner(), unknown=symbols[0]),
        parts={"transformer": "released", "vocoder": "released", "weights": variant},
        writer=partial(_export_voice, symbols, base_name),
        vocoder=load_vocoder(vocoder),
        reference=reference_samples,
        reference_text=transcript,
        steps=steps,
    )


def _resolve_source(source: str, base_name: str | None) -> tuple[Path, str]:
    """Return the checkpoint's path and the name of its base model, downloading a pretrained model if necessary."""
    base_names = list(_BASE_MODELS)
    if source in base_names:
        return download_file("SWivid/F5-TTS", f"{source}/{_BASE_MODELS[source].file_name}", "voice.source"), source
    path = Path(source).expanduser()
    checkpoint_paths = list_checkpoints(path, "*.safetensors", "*.pt") if path.is_dir() else [path]
    if len(checkpoint_paths) != 1 or not checkpoint_paths[0].is_file():
        raise UserError(
            f"voice.source is {source}, and must be a checkpoint, a directory with exactly one, or one of {base_names}."
        )
    checkpoint_path = checkpoint_paths[0]
    base_path = checkpoint_path.with_name(_BASE_FILE_NAME)
    if not base_name and base_path.is_file():
        base_name = read_json(base_path)
    if base_name not in base_names:
        raise UserError(f"Set voice.base to the model that {checkpoint_path} was finetuned from, one of {base_names}.")
    return checkpoint_path, str(base_name)


def _export_voice(source_symbols: list[str], base_name: str, voice: F5Voice, output_directory: Path) -> Path:
    """Write the weights under the names of averaged weights, which upstream's inference loads. Return their path."""
    output_path = output_directory / "model.safetensors"
    state_dict = {EMA_PREFIX + name: weight.contiguous() for name, weight in voice.get_weights().items()}
    with write_atomically(output_path) as temporary_path:
        save_file(state_dict, temporary_path)
    symbols = [*source_symbols, *voice.list_symbols_from(len(source_symbols) + 1)]
    write_text(output_directory / _VOCABULARY_FILE_NAME, "".join(f"{symbol}\n" for symbol in symbols))
    write_json(output_directory / _BASE_FILE_NAME, base_name)
    return output_path
