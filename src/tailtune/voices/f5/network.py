"""Construction of F5-TTS's transformer and its Vocos vocoder from their weights."""

from pathlib import Path
from typing import Any

import yaml
from torch import Tensor, nn

from tailtune.errors import UserError
from tailtune.storage.files import read_text
from tailtune.storage.hub import fetch_model_file
from tailtune.voices.checkpoint_io import count_layers, read_weights, wrap_format_errors
from tailtune.voices.f5.voice import F5Voice

EMBEDDING_KEY = f"{F5Voice.EMBEDDING}.weight"
EMA_PREFIX = "ema_model."  # of the names of averaged weights
_HEAD_CHANNELS = 64


def read_state_dicts(path: Path) -> dict[str, dict[str, Tensor]]:
    """Return the checkpoint's state dicts by variant: `averaged`, `trained` or both."""
    checkpoint = read_weights(path)
    averaged = checkpoint.get("ema_model_state_dict")
    trained = checkpoint.get("model_state_dict")
    if averaged and trained:
        return {"averaged": averaged, "trained": trained}
    # Upstream's pruning tool stores either variant as `ema_model_state_dict`, so only the names distinguish them.
    state_dict = averaged or trained or checkpoint
    is_averaged = any(name.startswith(EMA_PREFIX) for name in state_dict)
    return {"averaged" if is_averaged else "trained": state_dict}


def select_variant(available: list[str], requested: str | None, path: Path) -> str:
    """Resolve `voice.weights` among the variants of `path`. `auto` prefers `trained`, and None prefers `averaged`."""
    if requested in (None, "auto"):
        preferred = "trained" if requested else "averaged"
        return preferred if preferred in available else available[0]
    if requested not in available:
        raise UserError(
            f"voice.weights is {requested}, but {path} has only {available[0]} weights. Set voice.weights=auto."
        )
    return str(requested)


def extract_transformer_weights(state_dict: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the transformer's weights in float32, without `EMA_PREFIX`."""
    weights = {name.removeprefix(EMA_PREFIX): weight for name, weight in state_dict.items()}
    return {name: weight.float() for name, weight in weights.items() if name.startswith("transformer.")}


def build_network(weights: dict[str, Tensor], transformer_options: dict[str, Any]) -> nn.Module:
    """Return upstream's `CFM`, frozen, with `weights`. Its sizes are inferred from their shapes."""
    from f5_tts.model import CFM, DiT

    attention_channels, hidden_channels = weights["transformer.transformer_blocks.0.attn.to_q.weight"].shape
    row_count, text_channels = weights[EMBEDDING_KEY].shape
    transformer = DiT(
        dim=hidden_channels,
        depth=count_layers(weights, "transformer.transformer_blocks"),
        heads=attention_channels // _HEAD_CHANNELS,
        ff_mult=len(weights["transformer.transformer_blocks.0.ff.ff.0.0.weight"]) // hidden_channels,
        text_num_embeds=row_count - 1,  # without the filler token
        text_dim=text_channels,
        conv_layers=count_layers(weights, "transformer.text_embed.text_blocks"),
        **transformer_options,
    )
    network = CFM(transformer)
    network.load_state_dict(weights, assign=True)
    return network.requires_grad_(False).eval()


def load_vocoder(source: str) -> nn.Module:
    """Load a frozen Vocos vocoder from a hub repository or a directory.

    The classes are fixed here, because Vocos's loader would import any class that the config names.
    """
    from vocos.heads import ISTFTHead
    from vocos.models import VocosBackbone

    config = yaml.safe_load(read_text(fetch_model_file(source, "voice.vocoder", "config.yaml")))
    path = fetch_model_file(source, "voice.vocoder", "pytorch_model.bin")
    with wrap_format_errors("a Vocos vocoder", path):
        state_dict = read_weights(path)
        vocoder = nn.Sequential()
        vocoder.add_module("backbone", VocosBackbone(**config["backbone"]["init_args"]))
        vocoder.add_module("head", ISTFTHead(**config["head"]["init_args"]))
        vocoder.load_state_dict({name: state_dict[name] for name in vocoder.state_dict()})
    return vocoder.requires_grad_(False).eval()
