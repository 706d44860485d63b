"""Which rows may serve as donors."""

import torch

from tailtune.training.candidate_embeddings import build_candidate_rows, rank_phonetic_neighbors

PHONES = {symbol: symbol for symbol in "bdfklmnpstvz"}


def test_nearest_neighbor_of_p_is_b():
    donors = {symbol: phone for symbol, phone in PHONES.items() if symbol != "p"}
    assert rank_phonetic_neighbors("p", donors)[0] == "b"


def test_overwritten_row_is_never_a_donor(tiny_voice):
    nan_row = torch.full_like(tiny_voice.table[0], torch.nan)
    voice = tiny_voice.copy_with_rows({"p": nan_row, "b": nan_row})
    candidates = build_candidate_rows(voice, "p", PHONES, "pb", is_overwritten=True)
    assert candidates.keys() == {"copy", "blend"}
    assert all(row.isfinite().all() for row in candidates.values())
