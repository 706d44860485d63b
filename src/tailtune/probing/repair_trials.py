"""The validation (selection) and test (reserve) trials of a row repair (E4)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from tailtune.analysis.gate import MIN_WORDS
from tailtune.probing.items import ProbeItem, ProbeWordSelector
from tailtune.probing.trials import Trial, build_trials
from tailtune.settings import Probe
from tailtune.voices.base import FrontEnd

_UNTOUCHED_WORD_COUNT = 6  # per untrained letter and split


@dataclass(frozen=True)
class RepairTrials:
    """`targets` probe the trained letters, and `untouched` all others. No probe word is in the training text."""

    targets: list[Trial]
    untouched: list[Trial]

    @classmethod
    def create(
        cls,
        word_selector: ProbeWordSelector,
        sounds: Mapping[str, Sequence[str]],
        training_words: set[str],
        overwritten_symbols: Sequence[str],
        front_end: FrontEnd,
        probe: Probe,
        seed: int,
    ) -> Self:
        """Select the probe words. `sounds` maps each trained letter to the input symbols that encode it."""

        def is_unseen(word: str) -> bool:
            return word not in training_words

        def is_unseen_and_unconfounded(word: str) -> bool:
            """Reject a word with a second overwritten row too, which would mask the effect of the first."""
            if not is_unseen(word):
                return False
            token_ids = front_end.encode(word)
            return sum(token_ids.count(front_end.vocabulary[symbol]) for symbol in overwritten_symbols) <= 1

        target_filter = is_unseen_and_unconfounded if overwritten_symbols else is_unseen
        target_items: list[ProbeItem] = []
        for letter, letter_sounds in sounds.items():
            for sound in letter_sounds:
                target_items += word_selector.select_for_letter(
                    letter, sound, probe.held_out_words, target_filter, MIN_WORDS
                )

        untouched_counts = dict.fromkeys(probe.held_out_words, _UNTOUCHED_WORD_COUNT)
        untouched_items = word_selector.select_for_other_letters(sounds, untouched_counts, is_unseen)
        return cls(build_trials(target_items, probe.takes, seed), build_trials(untouched_items, probe.takes, seed))

    def select(self, split: str, targets: bool) -> list[Trial]:
        """Return the trials of `split`, of the trained letters if `targets` is true, and otherwise of the others."""
        trials = self.targets if targets else self.untouched
        return [trial for trial in trials if trial.item.split == split]
