"""The probe trials of `experiment=finetune`."""

from collections.abc import Collection, Sequence

from tailtune.probing.items import ProbeItem, ProbeWordSelector
from tailtune.probing.trials import Trial, build_trials
from tailtune.settings import Probe

_OTHER_LETTER_WORD_COUNT = 6  # per split


def build_finetuning_trials(
    selector: ProbeWordSelector, letters: Sequence[str], training_words: Collection[str], probe: Probe, seed: int
) -> list[Trial]:
    """Return selection and reserve trials of every consonant letter, on words that are not in `training_words`.

    The target `letters` get the word counts of `probe`, and the others fewer. Without target letters, the result is
    the change of each letter, so all get `probe.reserve_words`.
    """

    def is_unseen(word: str) -> bool:
        return word not in training_words

    items: list[ProbeItem] = []
    for letter in letters:
        items += selector.select_for_letter(letter, None, probe.held_out_words, is_unseen, 1)
    other_counts = {split: min(count, _OTHER_LETTER_WORD_COUNT) for split, count in probe.held_out_words.items()}
    if not letters:
        other_counts["reserve"] = probe.reserve_words
    items += selector.select_for_other_letters(letters, other_counts, is_unseen)
    return build_trials(items, probe.takes, seed)
