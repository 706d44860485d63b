"""Measure the scorer's false acceptance rate on probe words whose target phone is removed or substituted.

python experiments/scorer/run.py
"""

import argparse
from pathlib import Path

import pandas as pd

from tailtune.analysis.tokens import filter_scorable_tokens
from tailtune.compute import Compute
from tailtune.probing.carrier_phrases import load_carrier_phrases
from tailtune.probing.items import ProbeWordSelector
from tailtune.probing.scoring import Scorer
from tailtune.probing.trials import build_trials, score_trials
from tailtune.probing.words import load_frequent_words
from tailtune.rulers.head import HeadRuler
from tailtune.storage.cache import Cache
from tailtune.voices.vits.piper import load_piper

# letter: (a distant phone, the nearest phone in voicing or, for sonorants, in place of articulation)
SUBSTITUTES = {
    "b": ("ʃ", "p"), "d": ("f", "t"), "f": ("n", "v"), "g": ("s", "k"), "k": ("m", "ɡ"), "l": ("k", "ɹ"),
    "m": ("s", "n"), "n": ("ʃ", "m"), "p": ("z", "b"), "s": ("m", "z"), "t": ("m", "d"), "v": ("k", "f"),
}  # fmt: skip


def score_substitutions(rulers: list[HeadRuler], split: str, word_count: int) -> pd.DataFrame:
    """Return the scorable tokens of `word_count` words per letter, with the edit of the target phone in `change`."""
    voice = load_piper()
    scorer = Scorer(rulers, "en-us", Compute.choose(), Cache())
    word_selector = ProbeWordSelector(
        load_frequent_words("en-us"), "en-us", load_carrier_phrases("en-us"), voice.front_end
    )
    tables = []
    for letter, (distant, nearest) in SUBSTITUTES.items():
        sound = word_selector.require_common_sounds(letter)[0]
        items = word_selector.select_for_letter(letter, sound, {split: word_count})
        for change, symbols in {"intact": None, "removed": "", "distant": distant, "nearest": nearest}.items():
            tokens = score_trials(voice, build_trials(items, 1, 0, symbols), scorer)
            tables.append(tokens.assign(change=change))
    return filter_scorable_tokens(pd.concat(tables))


def main() -> None:
    """Print and write the percentage of tokens scored correct, by ruler, letter and edit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rulers", nargs="+", default=["wav2vec2", "whisper"])
    parser.add_argument("--split", default="selection")
    parser.add_argument("--words", type=int, default=30)
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("results.csv"))
    arguments = parser.parse_args()

    rulers = [HeadRuler(name) for name in arguments.rulers]
    tokens = score_substitutions(rulers, arguments.split, arguments.words)
    tokens = pd.concat([tokens, tokens.assign(letter="all")])
    accuracies = tokens.pivot_table(index=["ruler", "letter"], columns="change", values="correct", sort=False)
    percentages = (100 * accuracies.sort_index(level="ruler", sort_remaining=False)).round(1)
    percentages.to_csv(arguments.out)
    print(percentages.to_string())


if __name__ == "__main__":
    main()
