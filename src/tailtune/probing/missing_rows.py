"""Find the symbols without an embedding row, which a voice's tokenizer drops silently. This needs no synthesis."""

import unicodedata

from tailtune.probing.items import ProbeWordSelector

_FREQUENT_WORD_COUNT = 3000  # these cover the vowels and combining marks
_WORDS_PER_CONSONANT = 20


def find_missing_rows(word_selector: ProbeWordSelector) -> dict[str, list[str]]:
    """Map each letter or mark that the front end drops to the consonant letters that commonly need it."""
    consonants = word_selector.list_consonants()
    words = set(word_selector.words[:_FREQUENT_WORD_COUNT])
    for letter in consonants:
        words.update(word_selector.find_words_with_letter(letter)[:_WORDS_PER_CONSONANT])
    dropped_symbols = {
        symbol
        for word in words
        for symbol in word_selector.front_end.dropped(word)
        if unicodedata.category(symbol).startswith(("L", "M"))
    }
    if not dropped_symbols:
        return {}
    symbols_by_letter = {letter: "".join(word_selector.find_common_sounds(letter)) for letter in consonants}
    return {
        symbol: [letter for letter in consonants if symbol in symbols_by_letter[letter] or symbol == letter]
        for symbol in sorted(dropped_symbols)
    }
