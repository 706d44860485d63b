"""Word-level alignment of a transcript with its reference, which tolerates differences in spacing."""

from collections.abc import Iterator, Sequence
from itertools import groupby, product, repeat

from rapidfuzz.distance import Levenshtein

_MAX_RUN_LENGTH = 3  # consecutive words, on either side, that may differ only in spacing


def align_words(reference: Sequence[str], transcript: Sequence[str]) -> list[tuple[bool, str]]:
    """Return, for each word of `reference`, whether it was recognized and the text of `transcript` aligned with it.

    A word is recognized if it aligns exactly, or in a run that differs only in spacing. Insertions do not count.
    """
    alignment: list[tuple[bool, str]] = []
    for is_equal, group in groupby(Levenshtein.opcodes(reference, transcript), lambda opcode: opcode.tag == "equal"):
        opcodes = list(group)
        reference_segment = reference[opcodes[0].src_start : opcodes[-1].src_end]
        transcript_segment = transcript[opcodes[0].dest_start : opcodes[-1].dest_end]
        if is_equal:
            alignment.extend((True, word) for word in reference_segment)
        else:
            alignment.extend(_align_mismatched_segment(reference_segment, transcript_segment))
    return alignment


def _align_mismatched_segment(reference: Sequence[str], transcript: Sequence[str]) -> Iterator[tuple[bool, str]]:
    """Align a segment without exact matches by its respaced runs.

    The missed words between two runs are all aligned with the whole transcript text between those runs.
    """
    reference_index = 0
    transcript_index = 0
    for run_start in range(len(reference)):
        if run_start < reference_index:
            continue
        run = _find_respaced_run(reference, run_start, transcript, transcript_index)
        if run is None:
            continue
        run_stop, transcript_start, transcript_stop = run
        skipped_text = " ".join(transcript[transcript_index:transcript_start])
        run_text = " ".join(transcript[transcript_start:transcript_stop])
        yield from repeat((False, skipped_text), run_start - reference_index)
        yield from repeat((True, run_text), run_stop - run_start)
        reference_index = run_stop
        transcript_index = transcript_stop
    yield from repeat((False, " ".join(transcript[transcript_index:])), len(reference) - reference_index)


def _find_respaced_run(
    reference: Sequence[str], reference_start: int, transcript: Sequence[str], min_transcript_start: int
) -> tuple[int, int, int] | None:
    """Find the first transcript run that differs only in spacing from a reference run at `reference_start`.

    Return the stop index of the reference run and the start and stop indices of the transcript run, or None.
    """
    lengths = range(1, _MAX_RUN_LENGTH + 1)
    transcript_starts = range(min_transcript_start, len(transcript))
    for transcript_start, reference_length, transcript_length in product(transcript_starts, lengths, lengths):
        reference_run = reference[reference_start : reference_start + reference_length]
        transcript_run = transcript[transcript_start : transcript_start + transcript_length]
        if reference_run[0] != transcript_run[0] and "".join(reference_run) == "".join(transcript_run):
            return reference_start + len(reference_run), transcript_start, transcript_start + len(transcript_run)
    return None
