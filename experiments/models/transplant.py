"""Convert a Piper voice to a transformers VitsModel and a Coqui checkpoint, and compare their audio with Piper's.

python experiments/models/transplant.py runs/transplants
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from TTS.tts.configs.shared_configs import CharactersConfig
from TTS.tts.models.vits import Vits

from tailtune.compute import CPU_FP32
from tailtune.voices.base import Line
from tailtune.voices.load import load_voice
from tailtune.voices.vits.mms import RENAMES
from tailtune.voices.vits.network import EMBEDDING_KEY
from tailtune.voices.vits.state_dict_mapping import StateDictMapper, apply_renames
from tailtune.voices.vits.voice import VitsVoice

TEXT = "Many fine people came back to the small village."
# Modules that a Piper ONNX file omits. Their random initial weights are not saved.
OMITTED_PREFIXES = ("posterior_encoder.", "duration_predictor.post_", "duration_predictor.flows.1.")


def transplant_to_mms(voice: VitsVoice, output_directory: Path, ids: list[int]) -> torch.Tensor:
    """Save `voice` in MMS-TTS's format, and return transformers' noiseless waveform for `ids`, of shape [samples]."""
    config = transformers.VitsConfig(vocab_size=len(voice.table), sampling_rate=voice.sample_rate)
    mapper = StateDictMapper(transformers.VitsModel(config).state_dict(), RENAMES)
    saved_weights = {
        name: weight
        for name, weight in mapper.patch_state_dict(voice.get_weights()).items()
        if not apply_renames(name, RENAMES).startswith(OMITTED_PREFIXES)
    }
    config.save_pretrained(output_directory)
    save_file(saved_weights, output_directory / "model.safetensors", {"format": "pt"})
    (output_directory / "vocab.json").write_text(json.dumps(voice.front_end.vocabulary))
    (output_directory / "tokenizer_config.json").write_text(json.dumps({"phonemize": True, "pad_token": "_"}))

    model = transformers.VitsModel.from_pretrained(output_directory)
    model.noise_scale = 0
    model.noise_scale_duration = 0
    return model(torch.tensor([ids])).waveform[0]


def transplant_to_coqui(voice: VitsVoice, output_directory: Path, ids: list[int]) -> torch.Tensor:
    """Save `voice` in Coqui's format, and return coqui's noiseless waveform for `ids`, of shape [samples]."""
    vocabulary = voice.front_end.vocabulary
    ordinary_symbols = "".join(symbol for symbol in vocabulary if symbol not in "_^$")
    config = voice.network.config.copy()
    config.characters = CharactersConfig(
        characters_class="TTS.tts.utils.text.characters.IPAPhonemes",
        pad="<PAD>",
        eos="$",
        bos="^",
        blank="_",
        characters=ordinary_symbols,
        punctuations="",
        is_unique=False,
        is_sorted=False,
    )
    config.enable_eos_bos_chars = True
    config.text_cleaner = None
    config.model_args.inference_noise_scale_dp = 0.8
    model = Vits(config).eval()
    embedding_table = voice.get_rows(["_", "$", "^", "_", *ordinary_symbols])  # coqui's order: pad, eos, bos, blank
    weights = {**voice.get_weights(), EMBEDDING_KEY: embedding_table}
    state_dict = StateDictMapper(model.state_dict()).patch_state_dict(weights)
    model.load_state_dict(state_dict)

    output_directory.mkdir(parents=True, exist_ok=True)
    saved_weights = {name: weight for name, weight in state_dict.items() if not name.startswith(OMITTED_PREFIXES)}
    torch.save({"model": saved_weights}, output_directory / "model.pth")
    config.use_phonemes = True
    config.phonemizer = "espeak"
    config.phoneme_language = "en-gb"
    config.save_json(output_directory / "config.json")

    model.inference_noise_scale = 0
    model.inference_noise_scale_dp = 0
    symbols_by_id = {token_id: symbol for symbol, token_id in vocabulary.items()}
    coqui_ids = model.tokenizer.encode([symbols_by_id[token_id] for token_id in ids])
    return model.inference(torch.tensor([coqui_ids]))["model_outputs"][0, 0]


@torch.no_grad()
def main(output_directory: Path) -> None:
    """Write both formats, and print the maximum absolute difference of each waveform from Piper's."""
    voice = load_voice("en_US-ljspeech-high")
    voice.sampling = replace(voice.sampling, noise=0, duration_noise=0)
    (expected,) = voice.synthesize_batch([Line(TEXT)], CPU_FP32).to_clips()
    for format_name, transplant in {"mms": transplant_to_mms, "coqui": transplant_to_coqui}.items():
        model_directory = output_directory / format_name
        waveform = transplant(voice, model_directory, voice.front_end.encode(TEXT))
        max_difference = abs(waveform.numpy() - expected).max()
        print(f"{model_directory}: the stock library differs from Piper by {max_difference:.1e}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
