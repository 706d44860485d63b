"""Letter-to-phone alignment, found by substituting each letter and phonemizing the word again."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from tailtune.text.align import align_phones
from tailtune.text.g2p import PHONEME_BLOCK, phonemize_text
from tailtune.text.letters import WORD_PATTERN, get_script, get_substitute_letters, iterate_consonants, normalize_text
from tailtune.text.phones import is_vowel

# Values of `Span.excluded`.
SILENT = "silent"
DIGRAPH = "digraph"
UNSTABLE = "unstable"
LANGUAGE_SWITCH = "language_switch"


@dataclass(frozen=True)
class Span:
    """One consonant letter of a text, and its phones.

    `offset` is a character index into the text in NFC, and `start` an index into the text's phones. If no phones can
    be attributed to the letter alone, `excluded` is the reason.
    """

    letter: str
    word: str
    position: str
    offset: int
    opening: bool = True  # the word is the first of the text
    start: int = 0
    phones: tuple[str, ...] = ()
    excluded: str | None = None

    @property
    def frame(self) -> str:
        """Return the value of the column `frame`: "opening" in the text's first word, and otherwise "inside"."""
        return "opening" if self.opening else "inside"

    @property
    def indices(self) -> range:
        """Return the indices of `phones` in the phones of the whole text."""
        return range(self.start, self.start + len(self.phones))

    def mark_excluded(self, reason: str) -> Span:
        """Return a copy that has no phones and is excluded for `reason`."""
        return replace(self, start=0, phones=(), excluded=reason)


@lru_cache(maxsize=100_000)
def find_word_spans(word: str, language: str) -> tuple[Span, ...]:
    """Return a span for each consonant letter of a normalized `word`, phonemized in isolation."""
    phonemization = phonemize_text(word, language)
    consonants = list(iterate_consonants(word))
    changes_by_letter = [_find_substitution_changes(word, offset, letter, language) for offset, letter, _ in consonants]
    indices_by_letter = _assign_phone_indices(changes_by_letter)
    has_only_consonants = word.islower() and len(consonants) == len(word) and "y" not in word
    is_abbreviation = has_only_consonants and any(map(is_vowel, phonemization.phones))

    spans = []
    for (offset, letter, position), changes, indices in zip(
        consonants, changes_by_letter, indices_by_letter, strict=True
    ):
        span = Span(letter, word, position, offset)
        sharing_letter_count = sum(not indices.isdisjoint(other) for other in indices_by_letter)
        if phonemization.has_language_switch:
            span = span.mark_excluded(LANGUAGE_SWITCH)
        elif _is_doubled(word, offset, letter) or sharing_letter_count > 1:
            span = span.mark_excluded(DIGRAPH)
        elif not indices:
            majority_changes_consonants = 2 * sum(map(bool, changes)) > len(changes)
            span = span.mark_excluded(UNSTABLE if majority_changes_consonants else SILENT)
        elif is_abbreviation or not _is_contiguous(indices):
            span = span.mark_excluded(UNSTABLE)
        else:
            span = replace(span, start=min(indices), phones=phonemization.phones[min(indices) : max(indices) + 1])
        spans.append(span)
    return tuple(spans)


def _find_substitution_changes(word: str, offset: int, letter: str, language: str) -> list[set[int]]:
    """Return the indices of the changed consonant phones, for each substitute of `letter` that changes any phone."""
    phones = phonemize_text(word, language).phones
    changes = []
    for substitute in get_substitute_letters(get_script(letter)):
        new_word = word[:offset] + substitute + word[offset + len(letter) :]
        new_phones = phonemize_text(new_word, language).phones
        if new_phones != phones:
            changes.append(
                {
                    index
                    for index, new_index in enumerate(align_phones(phones, new_phones))
                    if not is_vowel(phones[index]) and (new_index is None or new_phones[new_index] != phones[index])
                }
            )
    return changes


def _assign_phone_indices(changes_by_letter: Sequence[list[set[int]]]) -> list[set[int]]:
    """Return the phone indices of each letter, from the phones that its substitutes change."""
    # Some substitutes also change a neighbor (the s of "cats" in "cabs"), so keep only what all of them change.
    index_sets = [set.intersection(*changes) if changes else set() for changes in changes_by_letter]
    # An assimilated phone belongs to the letter that changes nothing else (the ŋ of "think" to n, not to k).
    return [indices.difference(*(other for other in index_sets if other < indices)) for indices in index_sets]


def _is_contiguous(indices: set[int]) -> bool:
    return max(indices) - min(indices) + 1 == len(indices)


def _is_doubled(word: str, offset: int, letter: str) -> bool:
    """Return whether `letter` is half of a pair such as "tt". In caseless scripts, an implicit vowel splits it."""
    return letter.islower() and (word.endswith(letter, 0, offset) or word.startswith(letter, offset + len(letter)))


@lru_cache(maxsize=4096)
def find_text_spans(text: str, language: str) -> tuple[Span, ...]:
    """Return a span for each consonant letter of `text`, outside `[[…]]` blocks.

    espeak merges adjacent words and expands numbers, so the phones of the isolated words are aligned with those of the
    whole text. A letter whose phones change in context is excluded as `UNSTABLE`.
    """
    text = unicodedata.normalize("NFC", text)
    text_without_blocks = PHONEME_BLOCK.sub(lambda block: " " * len(block[0]), text)  # preserves offsets
    isolated_phones: list[str] = []
    spans = []
    for match in WORD_PATTERN.finditer(text_without_blocks):
        word = normalize_text(match[0], language)
        is_opening = not any(character.isalnum() for character in text[: match.start()])
        for span in find_word_spans(word, language):
            start = span.start + len(isolated_phones)
            spans.append(replace(span, offset=span.offset + match.start(), start=start, opening=is_opening))
        isolated_phones += phonemize_text(word, language).phones

    text_phones = phonemize_text(text, language).phones
    alignment = align_phones(isolated_phones, text_phones)
    return tuple(_locate_span(span, alignment, text_phones) for span in spans)


def _locate_span(span: Span, alignment: Sequence[int | None], text_phones: tuple[str, ...]) -> Span:
    """Map `span.start` through `alignment` to an index of `text_phones`, or exclude the span if its phones differ."""
    if span.excluded:
        return span
    start = alignment[span.start]
    if start is None or text_phones[start : start + len(span.phones)] != span.phones:
        return span.mark_excluded(UNSTABLE)
    return replace(span, start=start)
