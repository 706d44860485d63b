import jiwer
from hypothesis import given
from hypothesis import strategies as st

from tailtune.text.word_alignment import align_words

# No two sequences of these words differ only in spacing.
SENTENCES = st.lists(st.sampled_from(["ab", "cd", "ef", "gh"]), max_size=12)


def find_recognized_indices(reference, transcript):
    return [index for index, (is_recognized, _) in enumerate(align_words(reference, transcript)) if is_recognized]


@given(SENTENCES.filter(bool), SENTENCES)
def test_align_words_matches_jiwer_without_spacing_differences(reference, transcript):
    (chunks,) = jiwer.process_words(" ".join(reference), " ".join(transcript)).alignments
    expected_indices = [
        index for chunk in chunks if chunk.type == "equal" for index in range(chunk.ref_start_idx, chunk.ref_end_idx)
    ]
    assert find_recognized_indices(reference, transcript) == expected_indices


@given(st.lists(st.integers(1, 3), min_size=1, max_size=8))
def test_align_words_recognizes_joined_and_split_runs(run_lengths):
    runs = [[f"w{run_index}x{index}" for index in range(length)] for run_index, length in enumerate(run_lengths)]
    split_words = [word for run in runs for word in run]
    joined_words = ["".join(run) for run in runs]
    assert find_recognized_indices(split_words, joined_words) == list(range(len(split_words)))
    assert find_recognized_indices(joined_words, split_words) == list(range(len(joined_words)))


def test_align_words_returns_transcript_text_around_respaced_run():
    alignment = align_words(["not", "to", "day", "sir"], ["nod", "today", "sure"])
    assert alignment == [(False, "nod"), (True, "today"), (True, "today"), (False, "sure")]
