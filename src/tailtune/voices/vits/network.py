"""Construction of coqui's VITS network, with a config that is inferred from the shapes of a state dict."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain

from torch import Tensor, nn
from TTS.tts.configs.vits_config import VitsArgs, VitsConfig
from TTS.tts.layers.vits.stochastic_duration_predictor import StochasticDurationPredictor
from TTS.tts.models.vits import Vits

from tailtune.inference import fold_weight_norm
from tailtune.voices.checkpoint_io import count_layers

EMBEDDING_KEY = "text_encoder.emb.weight"
SPEAKER_EMBEDDING_KEY = "emb_g.weight"
_REQUIRED_PARTS = ("text_encoder", "duration_predictor", "flow", "decoder")
# The weight name prefixes of the parts that only training uses. Inference exports omit them.
_OPTIONAL_PARTS = {
    "posterior_encoder": ("posterior_encoder.",),
    "duration_posterior": ("duration_predictor.post_", "duration_predictor.flows.1."),
}
_OPTIONAL_PREFIXES = tuple(chain.from_iterable(_OPTIONAL_PARTS.values()))
_DEFAULT_SPECTROGRAM_BINS = 513


def infer_config(
    weights: Mapping[str, Tensor], sample_rate: int, strides: Sequence[int], dilations: Sequence[Sequence[int]]
) -> VitsConfig:
    """Infer a config from `weights` under coqui's names. Their shapes omit the decoder's `strides` and `dilations`."""
    symbol_count, hidden_channels = weights[EMBEDDING_KEY].shape
    speaker_table = weights.get(SPEAKER_EMBEDDING_KEY)
    speaker_count, speaker_channels = (0, 0) if speaker_table is None else speaker_table.shape
    ffn_channels, _, ffn_kernel_size = weights["text_encoder.encoder.ffn_layers.0.conv_1.weight"].shape
    posterior_weight = weights.get("posterior_encoder.pre.weight")
    is_resblock_type_1 = "waveform_decoder.resblocks.0.convs1.0.weight" in weights
    resblock_weight_name = "convs1.0.weight" if is_resblock_type_1 else "convs.0.weight"
    args = VitsArgs(
        num_chars=symbol_count,
        hidden_channels=hidden_channels,
        hidden_channels_ffn_text_encoder=ffn_channels,
        kernel_size_text_encoder=ffn_kernel_size,
        num_heads_text_encoder=hidden_channels // get_head_channels(weights),
        num_layers_text_encoder=count_layers(weights, "text_encoder.encoder.attn_layers"),
        num_layers_flow=count_layers(weights, "flow.flows.0.enc.in_layers"),
        num_layers_posterior_encoder=count_layers(weights, "posterior_encoder.enc.in_layers") or 1,
        out_channels=_DEFAULT_SPECTROGRAM_BINS if posterior_weight is None else posterior_weight.shape[1],
        use_sdp="duration_predictor.pre.weight" in weights,
        resblock_type_decoder="1" if is_resblock_type_1 else "2",
        resblock_kernel_sizes_decoder=[
            weights[f"waveform_decoder.resblocks.{index}.{resblock_weight_name}"].shape[-1]
            for index in range(len(dilations))
        ],
        resblock_dilation_sizes_decoder=[list(block) for block in dilations],
        upsample_rates_decoder=list(strides),
        upsample_kernel_sizes_decoder=[
            weights[f"waveform_decoder.ups.{index}.weight"].shape[-1] for index in range(len(strides))
        ],
        upsample_initial_channel_decoder=weights["waveform_decoder.conv_pre.weight"].shape[0],
        use_speaker_embedding=speaker_count > 0,
        speaker_embedding_channels=speaker_channels,
        init_discriminator=False,
    )
    config = VitsConfig(model_args=args, speakers=[str(index) for index in range(speaker_count)])
    config.audio.sample_rate = sample_rate
    config.audio.hop_length = math.prod(strides)
    config.audio.fft_size = config.audio.win_length = 2 * (args.out_channels - 1)
    config.phoneme_language = "en"  # coqui's tokenizer is never used, but warns without a language
    return config


def get_head_channels(weights: Mapping[str, Tensor]) -> int:
    """Return the channel count of one attention head of the text encoder."""
    return weights["text_encoder.encoder.attn_layers.0.emb_rel_k"].shape[-1]


def build_network(config: VitsConfig, weights: Mapping[str, Tensor]) -> tuple[Vits, dict[str, str]]:
    """Return a frozen network with `weights` and folded weight norm, and each part's state: released or absent."""
    network = Vits(config)
    network.text_encoder.emb = nn.Embedding(*weights[EMBEDDING_KEY].shape)  # coqui sizes it by its tokenizer
    if config.model_args.use_sdp:  # coqui hard-codes this module's channel count, and small models have fewer
        network.duration_predictor = _build_duration_predictor(weights, network.embedded_speaker_dim)
    fold_weight_norm(network)
    missing_names = _copy_weights(weights, network)
    parts = dict.fromkeys(_REQUIRED_PARTS, "released")
    for part, prefixes in _OPTIONAL_PARTS.items():
        parts[part] = "absent" if any(name.startswith(prefixes) for name in missing_names) else "released"
    if parts["posterior_encoder"] == "absent":
        del network.posterior_encoder
    return network.requires_grad_(False).eval(), parts


def _build_duration_predictor(weights: Mapping[str, Tensor], speaker_channels: int) -> StochasticDurationPredictor:
    hidden_channels, input_channels, _ = weights["duration_predictor.pre.weight"].shape
    return StochasticDurationPredictor(
        input_channels,
        hidden_channels,
        kernel_size=3,
        dropout_p=0.5,
        num_flows=4,
        cond_channels=speaker_channels if "duration_predictor.cond.weight" in weights else 0,
    )


def _copy_weights(weights: Mapping[str, Tensor], network: Vits) -> set[str]:
    """Copy `weights` into `network`, ignoring singleton dimensions. Return the optional names that they lack."""
    state_dict = network.state_dict()
    if unexpected_names := weights.keys() - state_dict.keys():
        raise KeyError(f"unexpected weight {min(unexpected_names)}")
    missing_names = state_dict.keys() - weights.keys()
    if required_names := [name for name in missing_names if not name.startswith(_OPTIONAL_PREFIXES)]:
        raise KeyError(f"missing weight {min(required_names)}")
    for name, target in state_dict.items():
        if name in missing_names:  # a random initialization would give each load different cache keys
            target.zero_()
        elif weights[name].squeeze().shape != target.squeeze().shape:
            raise ValueError(f"{name} has the shape {list(weights[name].shape)}, not {list(target.shape)}")
        else:
            target.copy_(weights[name].reshape(target.shape))
    return missing_names
