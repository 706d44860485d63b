"""Text front ends of Piper voices. Phonemes and ids come from the piper-tts runtime."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any, override

from piper_tts import PhonemeType, PiperConfig, PiperVoice
from piper_tts.const import BOS, EOS, PAD
from piper_tts.phoneme_ids import phonemes_to_ids
from rapidfuzz.distance import Levenshtein

from tailtune.text.g2p import find_voice_file, phonemize_text
from tailtune.text.spans import Span
from tailtune.voices.base import FrontEnd, Respelling
from tailtune.voices.cleaning import Cleaner
from tailtune.voices.phonemes import EspeakFrontEnd

VowelClusters = frozenset[tuple[str, ...]]
_SENTENCE_BREAK = "\0"  # separates sentences in a flat token sequence; Piper removes it from its input


@dataclass(frozen=True)
class NfdCleaner(Cleaner):
    """The preprocessing of `phoneme_type: text`, whose symbols are NFD code points."""

    @override
    def __call__(self, text: str) -> str:
        return unicodedata.normalize("NFD", text)


@dataclass
class PiperFrontEnd(EspeakFrontEnd):
    """The front end of `phoneme_type: espeak`.

    Piper phonemizes with `espeak_voice`; `language` is the same voice in tailtune's G2P, which locates letters.
    With `join_sentences`, sentences are separated by a space and share one BOS and one EOS.
    """

    espeak_voice: str
    vowel_clusters: VowelClusters = frozenset()
    join_sentences: bool = False

    def encode(self, text: str, respell: Respelling = ()) -> list[int]:
        """Return the concatenation of Piper's id lists, one per sentence of the NFC text."""
        self._validate_text(text)
        tokens = list(self._get_tokens(text))
        for offset, replacement in sorted(respell, reverse=True):
            _, token_slice = self._locate_tokens(text, offset)
            if token_slice is None:
                raise ValueError(f"Cannot respell offset {offset} of {text!r}: no phoneme aligns with that letter.")
            tokens[token_slice] = replacement
        sentences: list[list[str]] = [[]]
        for token in tokens:
            if token != _SENTENCE_BREAK:
                sentences[-1].append(token)
            elif self.join_sentences:
                sentences[-1].append(" ")
            else:
                sentences.append([])
        return [token_id for sentence in sentences for token_id in self._convert_to_ids(sentence)]

    def symbols_of(self, text: str, span: Span) -> str | None:
        """Return the tokens of the letter at `span`, or None if Piper phonemizes that letter differently."""
        phones, token_slice = self._locate_tokens(text, span.offset)
        if token_slice is None or phones != span.phones:
            return None
        return "".join(self._get_tokens(text)[token_slice])

    def dropped(self, text: str) -> list[str]:
        """Return the characters that espeak-ng ignores, and the tokens that are not in the vocabulary."""
        ignored = self._find_ignored_characters(text, unicodedata.normalize("NFC", text))
        tokens = self._get_tokens(text)
        return ignored + [token for token in tokens if token not in self.vocabulary and token != _SENTENCE_BREAK]

    @override
    def record(self) -> dict[str, object]:
        clusters = sorted(map("".join, self.vowel_clusters))
        return {"kind": "piper", **super().record(), "language": self.language, "clusters": clusters}

    def _get_tokens(self, text: str) -> tuple[str, ...]:
        return phonemize_with_piper(unicodedata.normalize("NFC", text), self.espeak_voice, self.vowel_clusters)

    def _convert_to_ids(self, sentence: list[str]) -> list[int]:
        # Piper skips tokens without an id too, but logs a warning for each occurrence. `dropped` reports them.
        known_tokens = [token for token in sentence if token in self.vocabulary]
        id_map = {token: [self.vocabulary[token]] for token in {PAD, BOS, EOS, *known_tokens}}
        return phonemes_to_ids(known_tokens, id_map)

    def _locate_tokens(self, text: str, offset: int) -> tuple[tuple[str, ...], slice | None]:
        """Return the phones of the letter at `offset` and their token slice, which is None if Piper's differ."""
        text = unicodedata.normalize("NFC", text)
        phones, symbol_slice = self._locate_letter(text, offset)
        if not phones:
            return phones, None
        return phones, _map_slice(phonemize_text(text, self.language).symbols, symbol_slice, self._get_tokens(text))


@cache
def _create_phonemizer(espeak_voice: str, vowel_clusters: VowelClusters) -> PiperVoice:
    """Create a runtime voice without a network. Piper serializes the calls to its bundled espeak-ng library."""
    config = PiperConfig(
        num_symbols=0,
        num_speakers=1,
        sample_rate=0,
        espeak_voice=espeak_voice,
        phoneme_id_map={},
        phoneme_type=PhonemeType.ESPEAK,
        vowel_clusters=set(vowel_clusters),
    )
    return PiperVoice(session=None, config=config)


@lru_cache(maxsize=20_000)
def phonemize_with_piper(text: str, espeak_voice: str, vowel_clusters: VowelClusters) -> tuple[str, ...]:
    """Return Piper's phoneme tokens for `text`, with `_SENTENCE_BREAK` between non-empty sentences."""
    sentences = filter(None, _create_phonemizer(espeak_voice, vowel_clusters).phonemize(text))
    return tuple(token for sentence in sentences for token in (_SENTENCE_BREAK, *sentence))[1:]


def _map_slice(symbols: str, symbol_slice: slice, tokens: tuple[str, ...]) -> slice | None:
    """Map a slice of `symbols` to the `tokens` that align with it unchanged, or return None if there are none."""
    for block in Levenshtein.opcodes(symbols, "".join(tokens)).as_matching_blocks():
        if block.a <= symbol_slice.start and symbol_slice.stop <= block.a + block.size:
            start = symbol_slice.start - block.a + block.b
            stop = symbol_slice.stop - block.a + block.b
            boundaries = [0, *accumulate(map(len, tokens))]
            if start in boundaries and stop in boundaries:
                return slice(boundaries.index(start), boundaries.index(stop))
    return None


def migrate_record(record: Mapping[str, Any], front_end: FrontEnd) -> dict[str, Any]:
    """Convert the `phonemes` record that version 0.1.0 stored for a Piper voice. Return any other record unchanged."""
    if not (isinstance(front_end, PiperFrontEnd) and record["kind"] == "phonemes"):
        return dict(record)
    unchanged = {name: record[name] for name in ("g2p", "vocabulary", "layout")}
    language = find_voice_file(record["language"])
    return {"kind": "piper", **unchanged, "language": language, "clusters": sorted(set(record["clusters"]))}
