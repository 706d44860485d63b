import shutil

import pytest
import torch
from piper_tts.phoneme_ids import phonemes_to_ids
from piper_tts.phonemize_espeak import EspeakPhonemizer

from helpers import upstream
from helpers.voice_checks import NEW_SYMBOL, edit_json, write_macos_metadata
from tailtune.errors import UserError
from tailtune.voices.vits.piper import load_piper


@pytest.fixture(scope="module")
def source_directory(tmp_path_factory):
    directory = upstream.save_piper_checkpoint(tmp_path_factory.mktemp("piper"))["source"]
    with edit_json(directory / "config.json") as config:
        config["vowel_clusters"] = [["a", "ɪ"]]
        config["inference"] = {"noise_scale": 0.5, "noise_w": 0.25, "length_scale": 2}
    return directory


@pytest.fixture(scope="module")
def piper_voice(source_directory):
    return load_piper(source_directory, "second")


@pytest.fixture
def model_directory(source_directory, tmp_path):
    """Return a copy of `source_directory` that a test may modify."""
    return shutil.copytree(source_directory, tmp_path / "voice")


def test_load_applies_vowel_clusters(piper_voice):
    (phonemes,) = EspeakPhonemizer().phonemize("en-us", "Fine day.", {("a", "ɪ")})
    assert "aɪ" in phonemes
    assert piper_voice.front_end.encode("Fine day.") == phonemes_to_ids(phonemes)


def test_load_applies_inference_settings(piper_voice):
    sampling = piper_voice.sampling
    assert (sampling.noise, sampling.duration_noise, sampling.length_scale) == (0.5, 0.25, 2)


def test_load_ignores_macos_metadata(piper_voice, model_directory):
    write_macos_metadata(model_directory)
    (model_directory / "._b.onnx").write_bytes(b"\0\5\26\7")
    assert load_piper(model_directory, "second").identity == piper_voice.identity


def test_load_rejects_id_outside_embedding_table(model_directory):
    with edit_json(model_directory / "config.json") as config:
        config["phoneme_id_map"]["a"] = [300]
    with pytest.raises(UserError, match="id 300, but the embedding table has 256 rows"):
        load_piper(model_directory, "second")


def test_load_reports_failed_download_in_one_message(monkeypatch):
    def fail_download(*_, **__):
        raise ConnectionError("no route\nand many more lines")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", fail_download)
    with pytest.raises(UserError, match=r"Cannot download .*en_US-nobody-low.*: no route\nCheck .* voice\.source"):
        load_piper("en_US-nobody-low")


def test_exported_voice_accepts_trained_symbols_only_in_phoneme_block(piper_voice, tmp_path):
    symbols = [NEW_SYMBOL, "§", "@", "ŧ"]
    trained = piper_voice.copy_with_rows(dict.fromkeys(symbols, torch.ones(32)))
    front_end = load_piper(trained.export(tmp_path / "export"), speaker=1).front_end
    for symbol in symbols:
        with pytest.raises(UserError, match="trained symbol"):
            front_end.encode(f"Some {symbol}ilk.")
        assert front_end.dropped(f"Some {symbol}ilk.").count(symbol) == 1
        assert front_end.vocabulary[symbol] in front_end.encode(f"Some [[{symbol}ɪlk]].")
