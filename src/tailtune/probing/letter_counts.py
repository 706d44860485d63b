"""Count the letters of a voice's training text, for the audit's rarity analysis."""

from collections import Counter
from pathlib import Path

from tailtune.errors import UserError
from tailtune.storage.files import read_text
from tailtune.text.letters import extract_words, iterate_consonants


def count_training_letters(path: Path, language: str) -> dict[str, int]:
    """Count each consonant letter in a file with one sentence per line.

    In a line with fields separated by |, as in metadata.csv, the last field is the sentence.
    """
    word_counts: Counter[str] = Counter()
    for line in read_text(path).split("\n"):
        sentence = line.rstrip("| \t").rpartition("|")[2]
        word_counts.update(extract_words(sentence, language))
    letter_counts: Counter[str] = Counter()
    for word, word_count in word_counts.items():
        for _, letter, _ in iterate_consonants(word):
            letter_counts[letter] += word_count
    if not letter_counts:
        raise UserError(f"training_text: {path} has no words.")
    return dict(sorted(letter_counts.items()))
