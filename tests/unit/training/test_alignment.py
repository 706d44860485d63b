from hypothesis import given
from hypothesis import strategies as st

from tailtune.training.alignment import build_context_mask


@given(st.lists(st.integers(0, 5), min_size=1, max_size=30), st.sets(st.integers(0, 5)), st.integers(1, 6))
def test_context_mask_covers_tokens_within_width_of_a_row(ids, row_ids, width):
    windows = [ids[max(index - width, 0) : index + width + 1] for index in range(len(ids))]
    expected = [not row_ids.isdisjoint(window) for window in windows]
    assert build_context_mask(ids, row_ids, width).tolist() == expected
