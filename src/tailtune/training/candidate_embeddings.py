"""Candidate embedding rows that need no training: a donor's row, a blend of phonetic neighbors, and a rescaled row."""

from collections.abc import Collection

import numpy as np
from torch import Tensor

from tailtune.text.articulation import compute_feature_vector
from tailtune.text.phones import is_vowel
from tailtune.voices.trainable import TrainableVoice

_BLENDED_NEIGHBOR_COUNT = 3


def rank_phonetic_neighbors(phone: str, donor_phones: dict[str, str]) -> list[str]:
    """Return the consonant symbols of `donor_phones`, nearest first by the L1 distance of distinctive features.

    `donor_phones` maps each symbol to its phone. A `phone` without known features has no neighbors.
    """
    features = compute_feature_vector(phone)
    if features is None:
        return []
    distances = {}
    for symbol, donor_phone in donor_phones.items():
        donor_features = compute_feature_vector(donor_phone)
        if donor_features is not None and not is_vowel(donor_phone):
            distances[symbol] = np.abs(features - donor_features).sum()
    return sorted(distances, key=lambda symbol: (distances[symbol], symbol))


def build_candidate_rows(
    voice: TrainableVoice, symbol: str, phones: dict[str, str], excluded_donors: Collection[str], is_overwritten: bool
) -> dict[str, Tensor]:
    """Return those of the candidates `copy`, `blend` and `rescaled` that exist for `symbol`, each [width].

    `phones` maps the voice's common symbols to their phones, and all but `excluded_donors` are donors. `rescaled` is
    the current row at the donors' median norm. It is omitted if the experiment overwrote that row (`is_overwritten`).
    """
    vocabulary = voice.front_end.vocabulary
    donor_phones = {
        donor: phone for donor, phone in phones.items() if donor in vocabulary and donor not in excluded_donors
    }
    candidates = {}
    neighbors = rank_phonetic_neighbors(phones.get(symbol, symbol), donor_phones)[:_BLENDED_NEIGHBOR_COUNT]
    if neighbors:
        neighbor_rows = voice.get_rows(neighbors)
        candidates["copy"] = neighbor_rows[0]
        candidates["blend"] = neighbor_rows.mean(0)
    if donor_phones and not is_overwritten and symbol in vocabulary:
        row = voice.get_rows([symbol])[0]
        if row.any():
            median_norm = voice.get_rows(list(donor_phones)).norm(dim=1).median()
            candidates["rescaled"] = row * median_norm / row.norm()
    return candidates
