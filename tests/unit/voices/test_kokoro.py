import json

import numpy as np
import pytest

from tailtune.compute import CPU_FP32
from tailtune.text.spans import find_text_spans
from tailtune.voices.base import Line
from tailtune.voices.kokoro import KokoroVoice

SYMBOLS = "$ .,!?¿“”()abcdefhijklmnoprstuvwzæɐɔəɛɡɪɹɾʃʊʒˈˌː\u0303ʧʤʦʣAIOQSWY"


@pytest.fixture
def load_speaker(tmp_path, monkeypatch):
    """Return a function that loads a speaker with an empty model file, for which no session is created."""
    monkeypatch.setattr("tailtune.onnx_model.OnnxModel.__init__", lambda self, path, _: setattr(self, "path", path))
    (tmp_path / "model.onnx").write_bytes(b"")
    vocabulary = {symbol: index for index, symbol in enumerate(SYMBOLS)}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": {"vocab": vocabulary}}))

    def load_voice(speaker):
        np.zeros(510 * 256, np.float32).tofile(tmp_path / f"{speaker}.bin")
        return KokoroVoice(str(tmp_path), speaker, tmp_path, "model.onnx")

    return load_voice


@pytest.mark.parametrize(
    ("speaker", "text", "expected"),
    [
        ("if_sara", "Ciao, giorno!", "ʧˈao, ʤˈorno!"),
        ("if_sara", "pizza zero passo", "pˈiʦːa ʣˈɛro pˈaSo"),
        ("if_sara", "auto", "ˈaʊto"),  # two phonemes in Italian
        ("ef_dora", "¿Mucho aire?", "¿mˈuʧo ˈIɾe?"),
        ("ef_dora", "«causa» (reina) etsy", "“kˈWsa” (rˈAna) ˈetsi"),
        ("pf_dora", "tia dia pai", "ʧˈiæ ʤˈiæ pˈI"),
        ("ff_siwis", "tchèque", "tʃˈɛk"),  # two phonemes in French
        ("ff_siwis", "le weekend", "lə wiːkˈɛnd"),
        ("ef_dora", "mucho [[tʃa]] mucho", "mˈuʧo tʃa mˈuʧo"),
        ("ef_dora", "[[g'ato]]", "ɡˈato"),
        ("af_heart", "cheese", "tʃˈiːz"),  # English follows kokoro-js
    ],
)
def test_speaker_receives_symbols_of_its_training_g2p(speaker, text, expected, load_speaker):
    ids = load_speaker(speaker).front_end.encode(text)
    assert "".join(SYMBOLS[token_id] for token_id in ids) == expected


def test_symbols_of_returns_merged_affricate(load_speaker):
    front_end = load_speaker("if_sara").front_end
    assert [front_end.symbols_of("cena", span) for span in find_text_spans("cena", "it")] == ["ʧ", "n"]


def test_dropped_lists_private_use_character(load_speaker):
    assert load_speaker("if_sara").front_end.dropped("cena \ue000") == ["\ue000"]


def test_long_text_is_synthesized_in_chunks_that_start_at_a_space(load_speaker):
    chunks = []

    def record_ids(compute, input_ids, style, speed):
        chunks.append(input_ids[0, 1:-1].tolist())
        return [np.zeros(1, np.float32)]

    voice = load_speaker("af_heart")
    voice.model = record_ids
    text = "cheese " * 100
    voice.synthesize_batch([Line(text)], CPU_FP32)
    first_chunk, second_chunk = chunks
    assert len(first_chunk) <= 510
    assert second_chunk[0] == SYMBOLS.index(" ")
    assert first_chunk + second_chunk == voice.front_end.encode(text)
