"""Conversion between Piper's JSON config and a voice's front end and sampling settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from piper_tts import PhonemeType
from piper_tts.config import DEFAULT_LENGTH_SCALE, DEFAULT_NOISE_SCALE, DEFAULT_NOISE_W_SCALE
from piper_tts.const import BOS, EOS, PAD
from piper_tts.phoneme_ids import DEFAULT_PHONEME_ID_MAP

from tailtune.errors import UserError
from tailtune.text.g2p import find_voice_file
from tailtune.voices.base import FrontEnd, Layout
from tailtune.voices.characters import CharacterFrontEnd
from tailtune.voices.vits.piper_front_end import NfdCleaner, PiperFrontEnd, phonemize_with_piper
from tailtune.voices.vits.synthesis import Sampling

_TRAINED_SYMBOLS_KEY = "tailtune_trained_symbols"  # in an exported config; Piper ignores it


def read_sampling(config: Mapping[str, Any]) -> Sampling:
    """Return the config's inference settings, with Piper's defaults for those that it omits."""
    inference = config.get("inference", {})
    return Sampling(
        noise=inference.get("noise_scale", DEFAULT_NOISE_SCALE),
        duration_noise=inference.get("noise_w", DEFAULT_NOISE_W_SCALE),
        length_scale=inference.get("length_scale", DEFAULT_LENGTH_SCALE),
    )


def build_front_end(config: Mapping[str, Any], config_path: Path, row_count: int) -> FrontEnd:
    """Build the front end that a Piper config describes, for an embedding table of `row_count` rows."""
    # Some training configs contain the enum's repr, "PhonemeType.ESPEAK".
    phoneme_type = config.get("phoneme_type", "espeak").lower().removeprefix("phonemetype.")
    if phoneme_type not in (PhonemeType.ESPEAK, PhonemeType.TEXT):
        raise UserError(
            f"{config_path}: phoneme_type is {phoneme_type!r}, and tailtune supports only 'espeak' and 'text', "
            "because it cannot locate a letter in the output of other phonemizers. Set voice.source to another voice."
        )
    vocabulary = _build_vocabulary(config["phoneme_id_map"] or DEFAULT_PHONEME_ID_MAP, config_path, row_count)
    layout = Layout(vocabulary[PAD], (vocabulary[BOS],), (vocabulary[EOS],))
    if phoneme_type == PhonemeType.TEXT:
        return CharacterFrontEnd(vocabulary, layout, NfdCleaner())

    espeak_voice = config["espeak"]["voice"]
    if (language := find_voice_file(espeak_voice)) is None:
        raise UserError(
            f"{config_path}: espeak.voice is {espeak_voice!r}, which tailtune's espeak-ng does not have. "
            "Correct it to an espeak-ng voice such as en-us, or set voice.source to another voice."
        )
    vowel_clusters = frozenset(map(tuple, config.get("vowel_clusters") or ()))
    try:
        phonemize_with_piper("", espeak_voice, vowel_clusters)
    except RuntimeError:  # Piper selects a voice by file name (fr), not by language code (fr-fr)
        espeak_voice = language
    pretrained_symbols = frozenset(vocabulary).difference(config.get(_TRAINED_SYMBOLS_KEY, ()))
    return PiperFrontEnd(
        language, vocabulary, layout, espeak_voice, vowel_clusters, pretrained_symbols=pretrained_symbols
    )


def _build_vocabulary(id_map: Mapping[str, list[int]], config_path: Path, row_count: int) -> dict[str, int]:
    for symbol, ids in id_map.items():
        if len(ids) != 1:
            raise UserError(
                f"{config_path}: phoneme_id_map maps {symbol!r} to {len(ids)} ids ({ids}), and tailtune trains exactly "
                "one embedding row per symbol. Set voice.source to another voice."
            )
        if not 0 <= ids[0] < row_count:
            raise UserError(
                f"{config_path}: phoneme_id_map maps {symbol!r} to id {ids[0]}, but the embedding table has "
                f"{row_count} rows. Use the config that belongs to this model."
            )
    return {symbol: ids[0] for symbol, ids in id_map.items()}


def build_export_config(config: Mapping[str, Any], front_end: FrontEnd, row_count: int) -> dict[str, Any]:
    """Return the source's `config` with the vocabulary of `front_end`, for an embedding table of `row_count` rows."""
    id_map = {symbol: [token_id] for symbol, token_id in front_end.vocabulary.items()}
    export_config = {**config, "num_symbols": row_count, "phoneme_id_map": id_map}
    if isinstance(front_end, PiperFrontEnd):
        export_config[_TRAINED_SYMBOLS_KEY] = sorted(id_map.keys() - front_end.pretrained_symbols)
    return export_config
