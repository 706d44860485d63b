"""The language embedding of a single-language Coqui VITS model, which is a constant vector.

coqui concatenates it to each token embedding, and adds a projection of it in the duration predictor. It is stored here
inside those two modules, so that synthesis and training need no language argument. It is never trained.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from tailtune.voices.vits.network import build_network, get_head_channels

LANGUAGE_EMBEDDING_KEY = "emb_l.weight"
_INPUT_BIAS_KEY = "duration_predictor.pre.bias"  # only the stochastic duration predictor has it
_PROJECTION_WEIGHT_KEY = "duration_predictor.cond_lang.weight"
_PROJECTION_BIAS_KEY = "duration_predictor.cond_lang.bias"


def build_network_with_language(config: Any, weights: Mapping[str, Tensor]) -> tuple[Any, dict[str, str]]:
    """Call `build_network` for `weights` whose `LANGUAGE_EMBEDDING_KEY` is [1, channels], and embed that vector."""
    vector = weights[LANGUAGE_EMBEDDING_KEY]
    args = config.model_args
    args.use_language_embedding = True
    args.embedded_language_dim = vector.shape[1]
    args.num_heads_text_encoder = (args.hidden_channels + vector.shape[1]) // get_head_channels(weights)

    folded_weights = dict(weights)
    if args.use_sdp:
        folded_weights[_INPUT_BIAS_KEY] = _compute_folded_bias(weights)
        del folded_weights[_PROJECTION_WEIGHT_KEY], folded_weights[_PROJECTION_BIAS_KEY]
    network, parts = build_network(config, folded_weights)
    del network.emb_l
    network.text_encoder.encoder.register_buffer("language_vector", vector.clone())
    if not args.use_sdp:  # its first convolution pads with zeros, so a constant input is not equivalent to a bias
        network.duration_predictor.register_buffer("language_vector", vector.clone())
        network.duration_predictor.register_forward_pre_hook(_pass_language_vector, with_kwargs=True)
    return network, parts


def unfold_language_bias(weights: Mapping[str, Tensor], source_weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Return `weights` without the language term in the duration predictor's bias. An untrained bias is bit-exact."""
    if _INPUT_BIAS_KEY not in source_weights:
        return dict(weights)
    change = weights[_INPUT_BIAS_KEY] - _compute_folded_bias(source_weights)
    return {**weights, _INPUT_BIAS_KEY: source_weights[_INPUT_BIAS_KEY] + change}


def _compute_folded_bias(weights: Mapping[str, Tensor]) -> Tensor:
    """Add the projected language vector to the input bias, in float64 so that all machines round alike."""
    projected = weights[_PROJECTION_WEIGHT_KEY][:, :, 0].double() @ weights[LANGUAGE_EMBEDDING_KEY][0].double()
    return (projected + weights[_PROJECTION_BIAS_KEY] + weights[_INPUT_BIAS_KEY]).to(torch.float32)


def _pass_language_vector(predictor: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    return args, {**kwargs, "lang_emb": predictor.language_vector[:, :, None]}
