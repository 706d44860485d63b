import pytest
import torch

from tailtune.training.candidate_embeddings import build_candidate_rows, rank_phonetic_neighbors

PHONES = {letter: letter for letter in "pbtdkfsm"}


@pytest.mark.parametrize(("phone", "expected"), [("p", "b"), ("d", "t"), ("z", "s"), ("v", "f"), ("ɡ", "k")])
def test_nearest_neighbor_differs_only_in_voicing(phone, expected):
    donor_phones = {symbol: donor_phone for symbol, donor_phone in PHONES.items() if symbol != phone}
    assert rank_phonetic_neighbors(phone, donor_phones)[0] == expected


def test_neighbors_exclude_vowels_and_unknown_phones():
    assert rank_phonetic_neighbors("j", {"i": "i", "?": "\ue000", "y": "j", "k": "k"}) == ["y", "k"]


def test_equidistant_neighbors_are_sorted_by_symbol():
    assert rank_phonetic_neighbors("t", {"q": "k", "c": "k", "k": "k"}) == ["c", "k", "q"]


def test_unknown_phone_has_no_neighbors():
    assert rank_phonetic_neighbors("\ue000", PHONES) == []


def test_candidate_rows_are_nearest_row_mean_of_three_and_median_norm(tiny_voice):
    phones = {letter: letter for letter in "pbtf"}
    candidates = build_candidate_rows(tiny_voice, "p", phones, ["p"], is_overwritten=False)
    donor_rows = tiny_voice.get_rows(["b", "t", "f"])
    direction = torch.nn.functional.normalize(tiny_voice.get_rows(["p"]))[0]
    torch.testing.assert_close(candidates["copy"], donor_rows[0])
    torch.testing.assert_close(candidates["blend"], donor_rows.mean(0))
    torch.testing.assert_close(candidates["rescaled"], direction * donor_rows.norm(dim=1).median())
