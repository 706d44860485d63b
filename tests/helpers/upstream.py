"""Small random voices saved by the upstream libraries, and reference synthesis of an export with those libraries.

Each `save_*` function returns the arguments of `load_voice`. Each `synthesize_*` function returns the token ids and
the noiseless waveform that the upstream library produces for `text` from the export at `path`.
"""

import json
import string
from pathlib import Path, PosixPath

import pytest
import torch
import yaml
from safetensors.torch import save_file

_MMS_SYMBOLS = "k" + string.ascii_lowercase.replace("k", "") + " '-"  # k has id 0, as in English MMS
_MMS_SIZES = {
    "hidden_size": 32,
    "flow_size": 32,
    "ffn_dim": 48,
    "num_hidden_layers": 2,
    "upsample_initial_channel": 32,
    "posterior_encoder_num_wavenet_layers": 2,
    "prior_encoder_num_wavenet_layers": 2,
}
_COQUI_SIZES = {
    "hidden_channels": 32,
    "hidden_channels_ffn_text_encoder": 48,
    "num_layers_text_encoder": 2,
    "num_layers_posterior_encoder": 2,
    "num_layers_flow": 2,
    "upsample_initial_channel_decoder": 32,
}
_COQUI_CHARACTER_CLASSES = {
    "vits": "TTS.tts.models.vits.VitsCharacters",
    "graphemes": "TTS.tts.utils.text.characters.Graphemes",
}
_F5_SIZES = {"dim": 64, "depth": 2, "heads": 1, "ff_mult": 2, "text_dim": 32, "conv_layers": 1}
_VOCOS_CONFIG = {
    "feature_extractor": {"class_path": "vocos.feature_extractors.MelSpectrogramFeatures", "init_args": {}},
    "backbone": {
        "class_path": "vocos.models.VocosBackbone",
        "init_args": {"input_channels": 100, "dim": 32, "intermediate_dim": 32, "num_layers": 1},
    },
    "head": {
        "class_path": "vocos.heads.ISTFTHead",
        "init_args": {"dim": 32, "n_fft": 1024, "hop_length": 256, "padding": "center"},
    },
}


def perturb_weights(module):
    """Add noise to all weights. Flows are initialized to the identity, which would hide a wrongly mapped weight."""
    generator = torch.Generator().manual_seed(0)
    for weight in module.parameters():
        weight.data += 0.03 * torch.randn(weight.shape, generator=generator)
    return module.eval()


def save_mms(directory, vocabulary=None, tokenizer=None, **settings):
    from transformers import VitsConfig, VitsModel, VitsTokenizer

    vocabulary = vocabulary or {symbol: token_id for token_id, symbol in enumerate(_MMS_SYMBOLS)}
    torch.manual_seed(0)
    model = VitsModel(VitsConfig(vocab_size=len(vocabulary), **_MMS_SIZES, **settings))
    perturb_weights(model).save_pretrained(directory)
    (directory / "vocab.json").write_text(json.dumps(vocabulary))
    tokenizer_options = {"pad_token": min(vocabulary, key=vocabulary.get), "phonemize": False, **(tokenizer or {})}
    VitsTokenizer(directory / "vocab.json", **tokenizer_options).save_pretrained(directory)
    return {"source": directory, "format": "mms", "speaker": 1 if settings.get("num_speakers") else None}


def synthesize_mms(path, text, voice):
    from transformers import AutoTokenizer, VitsModel

    ids = AutoTokenizer.from_pretrained(path)(text).input_ids
    model = VitsModel.from_pretrained(path)
    model.noise_scale = model.noise_scale_duration = 0
    return ids, model(torch.tensor([ids]), speaker_id=voice.speaker).waveform[0]


def build_coqui_config(speakers=(), characters="vits", languages=(), **settings):
    from TTS.tts.configs.shared_configs import CharactersConfig
    from TTS.tts.configs.vits_config import VitsArgs, VitsConfig

    settings.setdefault("init_discriminator", False)
    model_args = VitsArgs(**_COQUI_SIZES, **settings, use_speaker_embedding=bool(speakers))
    model_args.use_language_embedding = bool(languages)
    characters_config = CharactersConfig(
        _COQUI_CHARACTER_CLASSES[characters], characters=string.ascii_lowercase, punctuations=" .,'", blank="<BLNK>"
    )
    return VitsConfig(
        model_args=model_args,
        speakers=list(speakers),
        languages=list(languages),
        characters=characters_config,
        text_cleaner="english_cleaners",
    )


def save_coqui(directory, speakers=(), **settings):
    from TTS.tts.models.vits import Vits

    torch.manual_seed(0)
    model = perturb_weights(Vits(build_coqui_config(speakers, **settings)))
    directory.mkdir(exist_ok=True)
    torch.save({"model": model.state_dict(), "step": 1}, directory / "best_model.pth")
    model.config.save_json(directory / "config.json")
    return {"source": directory, "format": "coqui", "speaker": speakers[1] if len(speakers) > 1 else None}


def load_stock_coqui(path):
    """Load a checkpoint with coqui's classes alone, and disable its sampling noise."""
    from TTS.config import load_config
    from TTS.tts.models.vits import Vits

    config = load_config(Path(path).with_name("config.json"))
    model = Vits(config)
    model.load_checkpoint(config, path, eval=True)
    model.inference_noise_scale = model.inference_noise_scale_dp = 0
    return model


def synthesize_coqui(path, text, voice):
    model = load_stock_coqui(path)
    ids = model.tokenizer.text_to_ids(text, *model.language_manager.language_names)
    speaker_ids = None if voice.speaker is None else torch.tensor([voice.speaker])
    outputs = model.inference(torch.tensor([ids]), {"speaker_ids": speaker_ids, "language_ids": torch.tensor([0])})
    return ids, outputs["model_outputs"][0, 0]


def _build_piper_network(hyperparameters):
    from piper_tts.train.vits.models import SynthesizerTrn

    return SynthesizerTrn(
        n_vocab=hyperparameters["num_symbols"],
        spec_channels=513,
        segment_size=32,
        inter_channels=32,
        hidden_channels=32,
        filter_channels=48,
        n_heads=2,
        n_layers=2,
        kernel_size=3,
        p_dropout=0.1,
        resblock="2",
        resblock_kernel_sizes=(3, 5),
        resblock_dilation_sizes=hyperparameters["resblock_dilation_sizes"],
        upsample_rates=hyperparameters["upsample_rates"],
        upsample_initial_channel=32,
        upsample_kernel_sizes=(16, 16, 8),
        n_speakers=2,
        gin_channels=16,
    )


def save_piper_checkpoint(directory):
    from piper_tts.phoneme_ids import DEFAULT_PHONEME_ID_MAP

    hyperparameters = {"num_symbols": 256, "upsample_rates": (8, 8, 4), "resblock_dilation_sizes": ((1, 2), (2, 6))}
    torch.manual_seed(0)
    network = perturb_weights(_build_piper_network(hyperparameters))
    checkpoint = {
        "state_dict": {f"model_g.{name}": weight for name, weight in network.state_dict().items()},
        "hyper_parameters": {**hyperparameters, "dataset": [PosixPath("data.jsonl")]},
        "optimizer_states": [{"state": {0: {"exp_avg": torch.ones(256, 32)}}}],
    }
    torch.save(checkpoint, directory / "a.ckpt")
    config = {
        "audio": {"sample_rate": 22050},
        "espeak": {"voice": "en-us"},
        "inference": {"noise_scale": 0.667, "length_scale": 1, "noise_w": 0.8},
        "phoneme_id_map": DEFAULT_PHONEME_ID_MAP,
        "speaker_id_map": {"first": 0, "second": 1},
    }
    (directory / "config.json").write_text(json.dumps(config))
    return {"source": directory, "format": "piper", "speaker": "second"}


def synthesize_piper_checkpoint(path, text, voice):
    from piper_tts.phoneme_ids import phonemes_to_ids

    checkpoint = torch.load(path, weights_only=True)
    model = _build_piper_network(checkpoint["hyper_parameters"]).eval()
    model.load_state_dict({name.removeprefix("model_g."): weight for name, weight in checkpoint["state_dict"].items()})
    assert checkpoint["optimizer_states"][0]["state"][0]["exp_avg"].shape == model.enc_p.emb.weight.shape
    config = json.loads(Path(f"{path}.json").read_text())
    ids = phonemes_to_ids(list(text.strip("[]")), config["phoneme_id_map"])
    waveforms, *_ = model.infer(
        torch.tensor([ids]), torch.tensor([len(ids)]), sid=torch.tensor([1]), noise_scale=0, noise_scale_w=0
    )
    return ids, waveforms[0, 0]


def synthesize_piper(path, text, voice):
    from piper_tts import PiperVoice, SynthesisConfig

    config = SynthesisConfig(noise_scale=0, noise_w_scale=0, normalize_audio=False)
    (chunk,) = PiperVoice.load(path).synthesize(text, config)
    return list(chunk.phoneme_ids), torch.from_numpy(chunk.audio_float_array)


def save_f5(directory):
    pytest.importorskip("f5_tts", reason="the extra f5 is not installed; `make test-f5` runs this")
    from f5_tts.model import CFM, DiT
    from vocos import Vocos

    torch.manual_seed(0)
    network = perturb_weights(CFM(DiT(**_F5_SIZES, text_num_embeds=2545)))
    averaged = {f"ema_model.{name}": weight for name, weight in network.state_dict().items()}
    save_file({**averaged, "initted": torch.tensor(True), "step": torch.tensor(1)}, directory / "model.safetensors")
    vocoder_directory = directory / "vocos"
    vocoder_directory.mkdir(parents=True, exist_ok=True)
    (vocoder_directory / "config.yaml").write_text(yaml.safe_dump(_VOCOS_CONFIG))
    vocoder = Vocos.from_hparams(vocoder_directory / "config.yaml")
    torch.save(vocoder.state_dict(), vocoder_directory / "pytorch_model.bin")
    return {"source": directory, "format": "f5", "base": "F5TTS_v1_Base", "vocoder": str(vocoder_directory), "steps": 2}


def synthesize_f5(path, text, voice):
    from f5_tts.infer.utils_infer import load_model, load_vocoder
    from f5_tts.model import DiT

    from tailtune.voices.base import Line

    model = load_model(DiT, _F5_SIZES, str(path), vocab_file=str(path.with_name("vocab.txt")), device="cpu")
    vocoder = load_vocoder(is_local=True, local_path=voice.origin["vocoder"], device="cpu")
    reference = torch.from_numpy(voice.reference)[None]
    reference = reference * max(0.1 / reference.square().mean().sqrt(), 1)
    prompt_frames = reference.shape[1] // 256 + 1
    total_frames = prompt_frames + voice.estimate_frame_count(Line(text))
    characters = list(f"{voice.reference_text} {text}")
    mel, _ = model.sample(reference, [characters], total_frames, steps=2, cfg_strength=2, sway_sampling_coef=-1, seed=0)
    ids = [model.vocab_char_map[character] + 1 for character in text]
    return ids, vocoder.decode(mel[:, prompt_frames:].mT)[0]
