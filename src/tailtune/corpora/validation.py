"""The validation that precedes any use of a corpus. It reports all problems at once, grouped by cause."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tailtune.corpora.audio import AudioDecodeError, map_in_threads, read_duration
from tailtune.corpora.base import Corpus, Utterance
from tailtune.corpora.levels import MAX_SECONDS, validate_audio
from tailtune.corpora.problems import Problem, summarize_problems
from tailtune.corpora.transcripts import has_phonetic_notation, has_timestamps
from tailtune.errors import UserError
from tailtune.progress import show_progress
from tailtune.storage.cache import Cache
from tailtune.text.symbols import describe_symbol

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 1500
MAX_CHARACTERS_PER_SECOND = 35  # fast reading is about 20
_MAX_LISTED_CHARACTERS = 10
_PHONETIC_CAUSE = "Phonemes in place of text"


@dataclass(frozen=True)
class ValidatedCorpus:
    """A corpus without its invalid rows, and a record of the skipped rows and dropped characters."""

    corpus: Corpus
    seconds: dict[str, float]  # duration by utterance id
    skipped: tuple[Problem, ...]
    dropped_punctuation: dict[str, int]
    dropped_diacritics: dict[str, int]

    def build_record(self) -> dict[str, object]:
        """Return the `corpus` entry of summary.json."""
        return {
            "name": self.corpus.name,
            "utterances": len(self.corpus.utterances),
            "speakers": len({utterance.speaker for utterance in self.corpus.utterances}),
            "hours": round(sum(self.seconds.values()) / 3600, 3),
            "skipped": [str(problem) for problem in self.skipped],
            "dropped_punctuation": self.dropped_punctuation,
            "dropped_diacritics": self.dropped_diacritics,
        }


@dataclass
class _DroppedCharacters:
    """Occurrence counts of the characters that a voice has no symbol for."""

    character_counts: Counter[str] = field(default_factory=Counter)
    diacritic_counts: Counter[str] = field(default_factory=Counter)  # of those that the phonemizer added

    def record(self, characters: list[str], text: str, origin: str) -> list[Problem]:
        """Count the dropped `characters` of `text`, and return a problem for each distinct word character."""
        diacritics = [character for character in characters if _is_phonemizer_diacritic(character, text)]
        characters = [character for character in characters if character not in diacritics]
        self.diacritic_counts.update(diacritics)
        self.character_counts.update(characters)
        return [
            Problem(origin, f"the voice would drop {describe_symbol(character)}", "Unsupported character")
            for character in dict.fromkeys(characters)
            if _is_word_character(character)
        ]

    def describe_punctuation(self) -> dict[str, int]:
        counts = self.character_counts.items()
        return {describe_symbol(character): count for character, count in counts if not _is_word_character(character)}

    def describe_diacritics(self) -> dict[str, int]:
        return {describe_symbol(character): count for character, count in self.diacritic_counts.items()}


def validate_corpus(
    corpus: Corpus, cache: Cache, language: str, find_dropped: Callable[[str], list[str]] = lambda _: []
) -> ValidatedCorpus:
    """Validate every row, and lower-case all-capital transcripts by the rules of `language`.

    Raise `UserError` for invalid rows unless `corpus.skip_bad` is set. `find_dropped` returns the characters of a
    text that the voice has no symbol for.
    """
    corpus = corpus.apply_casing(language)
    problems = list(corpus.problems)
    valid_utterances = []
    durations = {}
    first_origins: dict[str, str] = {}  # by utterance id
    dropped = _DroppedCharacters()
    with show_progress("Checking the corpus", len(corpus.utterances)) as advance:
        audio_results = map_in_threads(lambda utterance: _validate_recording(utterance, cache), corpus.utterances)
        for utterance, audio_result in zip(corpus.utterances, audio_results, strict=True):
            origin = utterance.origin or utterance.id
            row_problems = [audio_result] if isinstance(audio_result, Problem) else []
            duration = 0.0 if isinstance(audio_result, Problem) else audio_result
            row_problems += _validate_text(utterance.text, duration, origin)
            if utterance.id in first_origins:
                message = f"the id {utterance.id!r} is already used at {first_origins[utterance.id]}"
                row_problems.append(Problem(origin, message, "Duplicate id"))
            first_origins.setdefault(utterance.id, utterance.origin)
            if len(utterance.text) <= MAX_CHARACTERS:
                row_problems += dropped.record(find_dropped(utterance.text), utterance.text, origin)
            problems += row_problems
            if not row_problems:
                valid_utterances.append(utterance)
                durations[utterance.id] = duration
            advance(1)

    # If most rows are phonemes, the remaining rows are phonemes too short to be detected.
    is_phonetic = sum(problem.cause == _PHONETIC_CAUSE for problem in problems) > len(valid_utterances)
    if problems and (is_phonetic or not valid_utterances or not corpus.skip_bad):
        raise UserError("\n".join(_format_report(corpus, problems, dropped.character_counts)))
    if not valid_utterances:
        raise UserError(f"{corpus.name} has no utterances.")
    validated = ValidatedCorpus(
        corpus=replace(corpus, utterances=tuple(valid_utterances), problems=()),
        seconds=durations,
        skipped=tuple(problems),
        dropped_punctuation=dropped.describe_punctuation(),
        dropped_diacritics=dropped.describe_diacritics(),
    )
    _log_omissions(validated)
    return validated


def read_declared_duration(path: Path) -> float:
    """Return the duration from the header, or 0 for a file that is undecodable or longer than `MAX_SECONDS`."""
    with suppress(AudioDecodeError):
        if (seconds := read_duration(path, MAX_SECONDS)) <= MAX_SECONDS:
            return seconds
    return 0.0


def _is_phonemizer_diacritic(character: str, text: str) -> bool:
    """Return whether `character` is a combining mark that the phonemizer added, which no edit of `text` removes."""
    return unicodedata.category(character[0]) == "Mn" and character not in unicodedata.normalize("NFC", text)


def _is_word_character(character: str) -> bool:
    """Return whether `character` is a letter, mark or number, or a private-use or unassigned code point."""
    category = unicodedata.category(character[0])
    return category[0] in "LMN" or category in ("Co", "Cn")


def _log_omissions(validated: ValidatedCorpus) -> None:
    if validated.skipped:
        row_count = len({problem.origin for problem in validated.skipped})
        logger.warning(f"Skipping {row_count} bad rows; summary.json lists them.")
    if validated.dropped_punctuation:
        counts = ", ".join(f"{name} ×{count}" for name, count in validated.dropped_punctuation.items())
        logger.warning(f"The voice drops this punctuation: {counts}")
    for name, count in validated.dropped_diacritics.items():
        logger.warning(f"The voice has no embedding row for the phoneme diacritic {name}, and skips it {count} times.")


def _format_report(corpus: Corpus, problems: list[Problem], dropped_counts: Counter[str]) -> Iterator[str]:
    yield f"{corpus.name} has {len(problems)} {'problem' if len(problems) == 1 else 'problems'}:"
    yield from summarize_problems(problems)
    characters = [character for character, _ in dropped_counts.most_common() if _is_word_character(character)]
    for character in characters[:_MAX_LISTED_CHARACTERS]:
        yield f"In all, {describe_symbol(character)} would be dropped {dropped_counts[character]} times."
    if len(characters) > _MAX_LISTED_CHARACTERS:
        yield f"{len(characters) - _MAX_LISTED_CHARACTERS} other characters would be dropped too."
    yield "Fix these rows." if corpus.skip_bad else "Fix these rows, or set corpus.skip_bad=true to leave them out."


def _validate_recording(utterance: Utterance, cache: Cache) -> float | Problem:
    return validate_audio(utterance.audio, utterance.origin or utterance.id, cache) if utterance.audio else 0.0


def _validate_text(text: str, seconds: float, origin: str) -> Iterator[Problem]:
    if not any(map(_is_word_character, text)):
        yield Problem(origin, "the text has no words", "Empty text")
    elif has_timestamps(text):
        message = f"{text[:60]!r} has the timestamps of a label or subtitle file; keep only the spoken words"
        yield Problem(origin, message, "Timestamps in text")
    elif len(text) > MAX_CHARACTERS:
        message = f"the text has {len(text)} characters, and the limit is {MAX_CHARACTERS}"
        yield Problem(origin, message, "Text too long")
    elif has_phonetic_notation(text):
        message = f"{text[:60]!r} has phonemes (IPA or ARPAbet); give the written text, or enclose IPA in [[…]]"
        yield Problem(origin, message, _PHONETIC_CAUSE)
    elif seconds and len(text) > MAX_CHARACTERS_PER_SECOND * seconds:
        message = f"the text has {len(text)} characters, too many for {seconds:.1f} s of audio"
        yield Problem(origin, message, "Text too long for its audio")
