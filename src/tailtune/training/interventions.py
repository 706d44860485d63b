"""Interventions before training: new symbols, their initial embedding rows, and the choice of training text."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from tailtune.corpora.base import Utterance
from tailtune.errors import UserError
from tailtune.settings import SecondSpelling
from tailtune.storage.hashing import derive_seed
from tailtune.text.spans import find_text_spans
from tailtune.text.symbols import describe_symbol
from tailtune.voices.base import FrontEnd, Respelling
from tailtune.voices.trainable import TrainableVoice

_PRIVATE_USE_CODE_POINTS = range(0xE000, 0xF900)


@dataclass(frozen=True)
class Arm:
    """One letter's experimental condition in E2: the new `symbol` replaces `sound` in `count` utterances."""

    letter: str
    sound: str  # the voice's existing symbols for the letter
    symbol: str
    count: int


def require_unused_symbols(symbols: Sequence[str], front_end: FrontEnd) -> None:
    """Raise `UserError` if one of `symbols` is in the voice's vocabulary."""
    for symbol in symbols:
        if symbol in front_end.vocabulary:
            raise UserError(
                f"intervention.symbols: the voice already uses {describe_symbol(symbol)}. "
                "Choose an unused code point, such as U+E000."
            )


def assign_arms(
    intervention: SecondSpelling, rotation: int, sounds: Mapping[str, str], front_end: FrontEnd
) -> list[Arm]:
    """Assign each letter a new symbol and an utterance count.

    The counts form a Latin square: over as many rotations as there are counts, each letter has each count once.
    """
    unused_symbols = (symbol for symbol in map(chr, _PRIVATE_USE_CODE_POINTS) if symbol not in front_end.vocabulary)
    symbols = intervention.symbols or list(islice(unused_symbols, len(intervention.letters)))
    require_unused_symbols(symbols, front_end)
    counts = intervention.counts
    return [
        Arm(letter, sounds[letter], symbol, counts[(index + rotation) % len(counts)])
        for index, (letter, symbol) in enumerate(zip(intervention.letters, symbols, strict=True))
    ]


def respell_utterances(
    utterances: Sequence[Utterance],
    arms: Sequence[Arm],
    front_end: FrontEnd,
    language: str,
    probe_words: Collection[str],
    seed: int,
) -> list[Respelling]:
    """Return each utterance's respelling. Each arm's symbol occurs in `arm.count` utterances, and in no probe word."""
    sounds = {arm.letter: arm.sound for arm in arms}
    offsets = _find_letter_offsets(utterances, sounds, front_end, language, probe_words)
    shortages = [
        f"{describe_symbol(arm.letter)} needs {arm.count} and has {len(offsets[arm.letter])}"
        for arm in arms
        if len(offsets[arm.letter]) < arm.count
    ]
    if shortages:
        raise UserError(
            f"The corpus has too few utterances: {'; '.join(shortages)}. "
            "Lower intervention.counts, or use a larger corpus."
        )
    respellings: list[list[tuple[int, str]]] = [[] for _ in utterances]
    for arm in arms:
        rng = np.random.default_rng(derive_seed("respell", seed, arm.letter))
        for index in rng.permutation(list(offsets[arm.letter]))[: arm.count]:
            respellings[index] += [(offset, arm.symbol) for offset in offsets[arm.letter][index]]
    return [tuple(sorted(respelling)) for respelling in respellings]


def _find_letter_offsets(
    utterances: Sequence[Utterance],
    sounds: Mapping[str, str],
    front_end: FrontEnd,
    language: str,
    probe_words: Collection[str],
) -> dict[str, dict[int, list[int]]]:
    """Return the character offsets at which a letter has its sound outside `probe_words`, by letter and utterance."""
    offsets: dict[str, dict[int, list[int]]] = {letter: {} for letter in sounds}
    for index, utterance in enumerate(utterances):
        for span in find_text_spans(utterance.text, language):
            is_eligible = span.letter in sounds and span.phones and span.word not in probe_words
            if is_eligible and front_end.symbols_of(utterance.text, span) == sounds[span.letter]:
                offsets[span.letter].setdefault(index, []).append(span.offset)
    return offsets


def initialize_embedding(voice: TrainableVoice, method: str, seed: int, name: str, source_symbols: str = "") -> Tensor:
    """Return an initial row [width] for the letter or symbol `name`. `method` is a value of `recipe.row_init`.

    `random` samples the distribution with which the model initializes its table. `copy` returns the row of the single
    symbol in `source_symbols`, which gives an upper bound for training.
    """
    table = voice.get_rows(list(voice.front_end.vocabulary))
    if method == "copy":
        if len(source_symbols) != 1:
            raise UserError(
                f"recipe.row_init=copy needs one row to copy, and {describe_symbol(name)} has {len(source_symbols)}. "
                "Use random, mean or zero."
            )
        return voice.get_rows([source_symbols])[0]
    if method == "random":
        generator = torch.Generator().manual_seed(derive_seed("row", seed, name))
        return torch.randn(table.shape[1], generator=generator) * voice.row_scale
    return table.mean(0) if method == "mean" else torch.zeros_like(table[0])


def get_initial_rows(voice: TrainableVoice, symbols: Sequence[str], method: str, seed: int) -> dict[str, Tensor]:
    """Return each symbol's row in `voice`, or a new one initialized by `method` if it has none, each [width]."""
    rows = {}
    for symbol in symbols:
        if symbol in voice.front_end.vocabulary:
            rows[symbol] = voice.get_rows([symbol])[0]
        else:
            rows[symbol] = initialize_embedding(voice, method, seed, symbol)
    return rows


def choose_utterances(
    utterances: Sequence[Utterance], ids_by_letter: Mapping[str, Collection[str]], min_count: int, seed: int
) -> tuple[list[Utterance], dict[str, int]]:
    """Greedily choose few utterances that contain each letter in at least `min_count`. Also return each letter's count.

    `ids_by_letter` has the ids of the utterances that contain each letter. An utterance counts for all its letters.
    """
    shortages = [
        f"{describe_symbol(letter)} is in {len(ids)} utterances"
        for letter, ids in ids_by_letter.items()
        if len(ids) < min_count
    ]
    if shortages:
        raise UserError(
            f"intervention.utterances is {min_count}, but {'; '.join(shortages)}. Lower it, or use a larger corpus."
        )
    rng = np.random.default_rng(derive_seed("choose", seed))
    shuffled = [utterances[index] for index in rng.permutation(len(utterances))]
    chosen: dict[str, Utterance] = {}

    def count_chosen(ids: Collection[str]) -> int:
        return sum(utterance_id in ids for utterance_id in chosen)

    # Start with the rarest letter, since its utterances also contain the frequent ones.
    for ids in sorted(ids_by_letter.values(), key=len):
        missing_count = max(min_count - count_chosen(ids), 0)
        available = [utterance for utterance in shuffled if utterance.id in ids and utterance.id not in chosen]
        chosen |= {utterance.id: utterance for utterance in available[:missing_count]}
    return list(chosen.values()), {letter: count_chosen(ids) for letter, ids in ids_by_letter.items()}
