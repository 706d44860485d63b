import copy

import pytest
import torch

from helpers.voice_checks import NEW_SYMBOL


def test_copy_with_rows_appends_new_symbol_and_keeps_existing_ids(tiny_voice):
    extended = tiny_voice.copy_with_rows({NEW_SYMBOL: torch.ones(32)})
    assert extended.front_end.vocabulary == {**tiny_voice.front_end.vocabulary, NEW_SYMBOL: len(tiny_voice.table)}
    assert torch.equal(extended.table[:-1], tiny_voice.table)
    assert len(tiny_voice.table) in extended.front_end.encode(f"say {NEW_SYMBOL} again")


def test_copy_with_rows_leaves_original_unchanged(tiny_voice):
    original_table = tiny_voice.table.clone()
    tiny_voice.copy_with_rows({NEW_SYMBOL: torch.ones(32), "m": torch.ones(32)})
    assert NEW_SYMBOL not in tiny_voice.front_end.vocabulary
    assert torch.equal(tiny_voice.table, original_table)


def test_unfreeze_rows_rejects_letter_that_shares_blank_id(tiny_voice):
    with pytest.raises(ValueError, match=r"\['k'\] have no dedicated embedding row"):
        copy.deepcopy(tiny_voice).unfreeze_rows(["k"])
