from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from tailtune.text.align import align_phones

PHONE_SEQUENCES = st.lists(st.sampled_from(["p", "t", "tʰ", "k", "s", "a", "i", "uː"]), max_size=12)


@given(PHONE_SEQUENCES, PHONE_SEQUENCES)
def test_align_phones_is_monotonic_and_near_edit_distance(expected, hypothesis):
    alignment = align_phones(expected, hypothesis)
    aligned_indices = [index for index in alignment if index is not None]
    assert len(alignment) == len(expected)
    assert aligned_indices == sorted(set(aligned_indices))

    error_count = sum(
        index is None or hypothesis[index] != phone for phone, index in zip(expected, alignment, strict=True)
    )
    insertion_count = len(hypothesis) - len(aligned_indices)
    distance = Levenshtein.distance(expected, hypothesis)
    assert distance <= error_count + insertion_count <= 2 * distance + 1
