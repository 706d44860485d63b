"""Select probe words, and insert them into carrier phrases."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, zip_longest

from tailtune.analysis.tokens import FRAMES
from tailtune.errors import UserError
from tailtune.probing.carrier_phrases import CarrierPhrases
from tailtune.probing.words import assign_split
from tailtune.text.g2p import phonemize_text
from tailtune.text.letters import POSITIONS, extract_words, get_script, iterate_consonants
from tailtune.text.spans import LANGUAGE_SWITCH, UNSTABLE, Span, find_text_spans, find_word_spans
from tailtune.text.symbols import describe_symbol
from tailtune.voices.base import FrontEnd

logger = logging.getLogger(__name__)

VOICE_G2P = "voice_g2p"  # exclusion reason: the voice's G2P and the ruler's map the letter to different phones
_MAX_REJECTIONS_PER_WORD = 20  # bounds the search: a final h has thousands of candidates, and all are silent
_MIN_SCRIPT_SHARE = 0.2
_MAX_FOREIGN_LETTER_WORDS = 5  # a letter in so few words of a large list occurs only in loanwords and names
_PHONE_MAP_SAMPLE_WORDS = 10
_SOUND_SAMPLE_WORDS = 40
_MIN_SOUND_SHARE = 0.25

WordFilter = Callable[[str], bool]  # returns whether a word may be selected


@dataclass(frozen=True)
class ProbeItem:
    """A probe word in a carrier phrase. `span` locates the target letter, and `symbols` is the voice's input for it."""

    text: str
    span: Span
    symbols: str
    split: str


type WordItems = tuple[ProbeItem, ...]  # one word's item in each carrier phrase


@dataclass
class ProbeWordSelector:
    """Selects probe words in the order of `words`. `excluded` counts the rejected (word, letter) pairs by reason.

    A letter's *sound* is the string of input symbols that `front_end` produces for it, such as k or s for c.
    """

    words: Sequence[str]
    language: str
    carrier_phrases: CarrierPhrases
    front_end: FrontEnd
    excluded: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._candidates: dict[tuple[str, str], list[str]] = defaultdict(list)  # by (letter, position)
        self._item_cache: dict[tuple[str, str], WordItems] = {}  # by (word, letter)
        carrier_words: set[str] = set()
        for frame in FRAMES:
            text, _ = self.carrier_phrases.insert_word(frame, "")
            carrier_words.update(extract_words(text, self.language))
        for word in self.words:
            if word in carrier_words:
                continue
            for _, letter, position in iterate_consonants(word):
                if word.count(letter) == 1:  # so that a word has one target, and is one cluster
                    self._candidates[letter, position].append(word)

    def find_words_with_letter(self, letter: str) -> list[str]:
        """Return the words that contain `letter` exactly once, ordered by its position."""
        return [word for position in POSITIONS for word in self._candidates.get((letter, position), ())]

    def list_consonants(self) -> list[str]:
        """List the consonant letters of the main scripts of `words`. Web word lists contain foreign words too."""
        word_counts = Counter({letter: len(self.find_words_with_letter(letter)) for letter, _ in self._candidates})
        script_counts = Counter(get_script(letter) for letter in word_counts.elements())
        min_script_count = _MIN_SCRIPT_SHARE * script_counts.total()
        main_scripts = {script for script, count in script_counts.items() if count >= min_script_count}
        max_foreign_count = min(_MAX_FOREIGN_LETTER_WORDS, len(self.words) // 1000)
        return sorted(
            letter
            for letter, word_count in word_counts.items()
            if get_script(letter) in main_scripts and word_count > max_foreign_count
        )

    def map_symbols_to_phones(self) -> dict[str, str]:
        """Map each single symbol that commonly encodes a consonant letter to its phone."""
        phones_by_symbol = {}
        for letter in self.list_consonants():
            for item, *_ in self.select_across_positions(letter, None, "screening", _PHONE_MAP_SAMPLE_WORDS):
                if len(item.symbols) == 1:
                    phones_by_symbol[item.symbols] = "".join(item.span.phones)
        return phones_by_symbol

    def find_common_sounds(self, letter: str) -> list[str]:
        """Return the most frequent sound of `letter`, followed by its other common ones: k, then s, for c."""
        sample = self.select_across_positions(letter, None, "screening", _SOUND_SAMPLE_WORDS)
        sound_counts = Counter(word_items[0].symbols for word_items in sample)
        min_count = _MIN_SOUND_SHARE * len(sample)
        return [
            sound for rank, (sound, count) in enumerate(sound_counts.most_common()) if rank == 0 or count >= min_count
        ]

    def require_common_sounds(self, letter: str) -> list[str]:
        """Return `find_common_sounds(letter)`, or raise `UserError` if that is empty."""
        sounds = self.find_common_sounds(letter)
        if not sounds:
            raise UserError(
                f"No probe word maps {describe_symbol(letter)} to separate phones with language={self.language}. "
                "Choose another letter."
            )
        return sounds

    def select_for_cell(self, letter: str, position: str, split: str, count: int) -> list[ProbeItem]:
        """Return the items of up to `count` words of `split` that have `letter` in `position`."""
        usable_words = self._iterate_usable_words(letter, position, split, count, sound=None, word_filter=None)
        return list(chain.from_iterable(islice(usable_words, count)))

    def select_across_positions(
        self, letter: str, sound: str | None, split: str, count: int, word_filter: WordFilter | None = None
    ) -> list[WordItems]:
        """Return the items of up to `count` words, round-robin over the positions. `sound=None` accepts any sound."""
        words_by_position = [
            self._iterate_usable_words(letter, position, split, count, sound, word_filter) for position in POSITIONS
        ]
        interleaved_words = filter(None, chain.from_iterable(zip_longest(*words_by_position)))
        return list(islice(interleaved_words, count))

    def select_for_letter(
        self,
        letter: str,
        sound: str | None,
        counts: Mapping[str, int],
        word_filter: WordFilter | None = None,
        min_count: int | None = None,
    ) -> list[ProbeItem]:
        """Return the items of `counts[split]` words of each split. A rare letter may have as few as `min_count`."""
        items: list[ProbeItem] = []
        for split, count in counts.items():
            words = self.select_across_positions(letter, sound, split, count, word_filter)
            if len(words) < count:
                message = (
                    f"probe.{split}_words is {count}, but only {len(words)} {split} words are usable for "
                    f"{describe_symbol(letter)}."
                )
                if len(words) < (min_count or count):
                    raise UserError(f"{message} Lower it, or omit the letter.")
                logger.warning(message)
            items += chain.from_iterable(words)
        return items

    def select_for_other_letters(
        self, excluded_letters: Container[str], counts: Mapping[str, int], word_filter: WordFilter
    ) -> list[ProbeItem]:
        """Return the items of up to `counts[split]` words of each split, for every other consonant letter."""
        return [
            item
            for letter in self.list_consonants()
            if letter not in excluded_letters
            for split, count in counts.items()
            for items in self.select_across_positions(letter, None, split, count, word_filter)
            for item in items
        ]

    def _iterate_usable_words(
        self, letter: str, position: str, split: str, count: int, sound: str | None, word_filter: WordFilter | None
    ) -> Iterator[WordItems]:
        """Yield the items of each usable word. Stop after `_MAX_REJECTIONS_PER_WORD * count` rejections."""
        rejection_count = 0
        for word in self._candidates.get((letter, position), ()):
            if assign_split(word) != split or (word_filter is not None and not word_filter(word)):
                continue
            items = self._get_items(word, letter)
            if items and all(sound in (None, item.symbols) for item in items):
                yield items
                continue
            rejection_count += 1
            if rejection_count >= _MAX_REJECTIONS_PER_WORD * count:
                return

    def _get_items(self, word: str, letter: str) -> WordItems:
        """Return the word's cached items, or none if `letter` is not scorable in every carrier phrase."""
        if (word, letter) not in self._item_cache:
            result = self._build_items(word, letter)
            if isinstance(result, str):
                self.excluded[result] += 1
                result = ()
            self._item_cache[word, letter] = result
        return self._item_cache[word, letter]

    def _build_items(self, word: str, letter: str) -> WordItems | str:
        """Return the word's item in each carrier phrase, or the reason for excluding it."""
        isolated_span = next(span for span in find_word_spans(word, self.language) if span.letter == letter)
        if isolated_span.excluded:
            return isolated_span.excluded
        # A final letter's span must end the word: the /j/ of "senior" changes with its r, but does not belong to it.
        # Scripts without case are exempt, because their words may end on an unwritten vowel.
        if (
            isolated_span.position == "final"
            and letter.islower()
            and isolated_span.indices.stop < len(phonemize_text(word, self.language).phones)
        ):
            return UNSTABLE
        items = []
        for frame in FRAMES:
            text, word_offset = self.carrier_phrases.insert_word(frame, word)
            letter_offset = word_offset + isolated_span.offset
            span = next((span for span in find_text_spans(text, self.language) if span.offset == letter_offset), None)
            if span is None or span.word != word:
                raise UserError(f"probe.frames: `{frame}` gives {text!r}. Separate {{word}} from the adjacent words.")
            if span.excluded:
                return span.excluded
            if phonemize_text(text, self.language).has_language_switch:
                return LANGUAGE_SWITCH
            symbols = self.front_end.symbols_of(text, span)
            if symbols is None:
                return VOICE_G2P
            items.append(ProbeItem(text, span, symbols, assign_split(word)))
        return tuple(items)
