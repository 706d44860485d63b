"""Weighted edit-distance alignment of two phone sequences."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from tailtune.text.phones import is_vowel, relax_phone

# One substitution costs less than a deletion plus an insertion, but two cost more. With equal costs, a correct phone
# that is shifted by one index would tie with two substitutions, and be scored as an error half of the time.
_GAP_COST = 3  # an insertion or a deletion
_VARIANT_COST = 1  # the phones are equal under `relax_phone`
_SAME_CLASS_COST = 4  # two vowels, or two consonants
_CROSS_CLASS_COST = 5


@cache
def _compute_substitution_cost(expected_phone: str, recognized_phone: str) -> int:
    if expected_phone == recognized_phone:
        return 0
    if relax_phone(expected_phone) == relax_phone(recognized_phone):
        return _VARIANT_COST
    return _SAME_CLASS_COST if is_vowel(expected_phone) == is_vowel(recognized_phone) else _CROSS_CLASS_COST


def align_phones(expected: Sequence[str], hypothesis: Sequence[str]) -> list[int | None]:
    """Return, for each phone of `expected`, the index of its counterpart in `hypothesis`, or None for a deletion."""
    if tuple(expected) == tuple(hypothesis):
        return list(range(len(expected)))
    substitution_costs = {
        phone: np.array([_compute_substitution_cost(phone, other) for other in hypothesis], dtype=int)
        for phone in set(expected)
    }
    # distances[i][j] is the cost of aligning expected[:i] with hypothesis[:j].
    insertion_costs = _GAP_COST * np.arange(len(hypothesis) + 1)
    distances = [insertion_costs]
    for phone in expected:
        row = distances[-1] + _GAP_COST
        row[1:] = np.minimum(row[1:], distances[-1][:-1] + substitution_costs[phone])
        # A running minimum applies the insertions of the whole row at once.
        distances.append(np.minimum.accumulate(row - insertion_costs) + insertion_costs)

    alignment: list[int | None] = [None] * len(expected)
    i = len(expected)
    j = len(hypothesis)
    while i and j:
        if distances[i][j] == distances[i - 1][j - 1] + substitution_costs[expected[i - 1]][j - 1]:
            i -= 1
            j -= 1
            alignment[i] = j
        elif distances[i][j] == distances[i - 1][j] + _GAP_COST:
            i -= 1
        else:
            j -= 1
    return alignment


def get_aligned_phones(
    expected_indices: Iterable[int], alignment: Sequence[int | None], hypothesis: Sequence[str]
) -> tuple[str, ...]:
    """Return the phones of `hypothesis` that `alignment` pairs with `expected_indices`, omitting deletions."""
    hypothesis_indices = (alignment[index] for index in expected_indices)
    return tuple(hypothesis[index] for index in hypothesis_indices if index is not None)
