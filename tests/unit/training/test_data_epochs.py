"""The order of utterances over batches."""

from hypothesis import given
from hypothesis import strategies as st

from tailtune.training.data import sample_batch_indices


@given(st.integers(0, 99), st.integers(1, 30), st.integers(1, 9))
def test_first_and_last_epoch_have_each_utterance_once(seed, example_count, batch_size):
    batches = [sample_batch_indices(seed, index, example_count, batch_size) for index in range(example_count)]
    indices = [index for batch in batches for index in batch]
    assert sorted(indices[:example_count]) == list(range(example_count))
    assert sorted(indices[-example_count:]) == list(range(example_count))
