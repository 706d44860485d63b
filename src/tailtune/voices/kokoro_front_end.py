"""The front end of Kokoro's non-English speakers, which were trained on the output of misaki's espeak G2P."""

import re
import threading
import unicodedata
from functools import cache, lru_cache
from typing import override

from phonemizer.backend import EspeakBackend

from tailtune.text.g2p import PHONEME_BLOCK, get_g2p_version, phonemize_text
from tailtune.text.spans import Span
from tailtune.voices.base import Respelling
from tailtune.voices.phonemes import PhonemeFrontEnd

_TIE = "^"  # espeak writes it between the characters of one phoneme, and never between two phonemes
_AFFRICATES = {"tʃ": "ʧ", "dʒ": "ʤ", "ts": "ʦ", "dz": "ʣ"}
_DIPHTHONGS = {"eɪ": "A", "aɪ": "I", "ɔɪ": "Y", "aʊ": "W", "oʊ": "O", "əʊ": "Q"}
_MERGED_SYMBOLS = {**_AFFRICATES, **_DIPHTHONGS, "ss": "S"}
_TIED_PAIR = re.compile("|".join(re.escape(_TIE.join(pair)) for pair in _MERGED_SYMBOLS))
_QUOTES = str.maketrans("«»", "“”")
_BACKEND_LOCK = threading.Lock()


class MisakiFrontEnd(PhonemeFrontEnd):
    """A front end that encodes each affricate, diphthong and geminate s as one symbol, and keeps all punctuation."""

    @override
    def encode(self, text: str, respell: Respelling = ()) -> list[int]:
        if respell:
            raise ValueError(f"respell={respell} needs a trainable voice, and Kokoro is inference-only.")
        symbols = phonemize_like_misaki(text, self.language)
        return self.layout.add_special_ids([self.vocabulary[symbol] for symbol in symbols if symbol in self.vocabulary])

    @override
    def symbols_of(self, text: str, span: Span) -> str | None:
        symbols = super().symbols_of(text, span)
        for pair, merged in _MERGED_SYMBOLS.items():
            if symbols and any(phone.startswith(pair) for phone in span.phones):
                symbols = symbols.replace(pair, merged)
        return symbols

    @override
    def dropped(self, text: str) -> list[str]:
        symbols = phonemize_like_misaki(text, self.language)
        ignored = [character for character in super().dropped(text) if character in text and character not in symbols]
        return ignored + [symbol for symbol in symbols if symbol not in self.vocabulary]


@lru_cache(maxsize=4096)
def phonemize_like_misaki(text: str, language: str) -> str:
    """Return Kokoro's symbols for `text`. The content of a `[[…]]` block is not merged."""
    parts = PHONEME_BLOCK.split(unicodedata.normalize("NFC", text))
    for index in range(0, len(parts), 2):
        if stripped := parts[index].strip():
            parts[index] = parts[index].replace(stripped, _phonemize_plain_text(stripped, language), 1)
    parts[1::2] = [phonemize_text(f"[[{block}]]", language).symbols for block in parts[1::2]]
    return "".join(parts).strip()


def _phonemize_plain_text(text: str, language: str) -> str:
    with _BACKEND_LOCK:
        lines = _load_backend(language).phonemize([text.translate(_QUOTES)])
    tied = " ".join(line.strip() for line in lines)
    merged = _TIED_PAIR.sub(lambda match: _MERGED_SYMBOLS[match[0].replace(_TIE, "")], tied)
    return merged.replace(_TIE, "").replace("-", "")


@cache
def _load_backend(language: str) -> EspeakBackend:
    get_g2p_version()  # points phonemizer at the bundled espeak-ng library
    return EspeakBackend(
        language, preserve_punctuation=True, with_stress=True, tie=_TIE, language_switch="remove-flags"
    )
