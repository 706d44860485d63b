"""Measure how often the verifier detects a deliberately substituted word.

python experiments/verifier/swaps.py TEST_CLEAN
"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein
from run import RUNS_DIRECTORY, STUDY_DIRECTORY, WORDS_CONFIG

from tailtune.analysis.intervals import estimate_agresti_coull
from tailtune.analysis.words import classify_word_errors
from tailtune.corpora.librispeech import read_librispeech
from tailtune.probing.sentences import Sentence, choose_sentences
from tailtune.probing.verifier import Verifier
from tailtune.probing.words import load_frequent_words
from tailtune.recognisers.load import load_recognisers
from tailtune.reporting.tables import Table, create_results_console
from tailtune.settings import Job
from tailtune.tasks.evaluation_context import open_cache, select_compute
from tailtune.text.g2p import phonemize_text
from tailtune.voices.load import load_voice

type SwapKinds = dict[tuple[str, int], str]  # by utterance id and word index

SENTENCE_COUNT = 40
CANDIDATE_COUNT = 4
VOCABULARY_SIZE = 8000
MIN_WORD_LENGTH = 4
SWAP_KINDS = ("random word", "nearest word")


def swap_words(sentences: list[Sentence], language: str) -> tuple[list[Sentence], SwapKinds]:
    """Return `SENTENCE_COUNT` random sentences with one swap of each kind, and the kind of each swap.

    Only the text to synthesize changes. The reference words stay, so each swap is a true word error.
    """
    rng = np.random.default_rng(0)
    vocabulary = load_frequent_words(language)[:VOCABULARY_SIZE]
    phones_by_word = {word: phonemize_text(word, language).phones for word in vocabulary}
    swapped_sentences = []
    swap_kinds = {}
    for sentence_index in rng.permutation(len(sentences)):
        sentence = sentences[sentence_index]
        words = sentence.utterance.text.split()
        eligible_words = [
            word
            for word in words
            if len(word) >= MIN_WORD_LENGTH and words.count(word) == sentence.words.count(word) == 1
        ]
        if len(eligible_words) < len(SWAP_KINDS):
            continue
        target_words = rng.choice(eligible_words, len(SWAP_KINDS), replace=False)
        for kind, word in zip(SWAP_KINDS, target_words, strict=True):
            target_phones = phonemize_text(word, language).phones
            substitutes = {
                substitute: phones
                for substitute, phones in phones_by_word.items()
                if phones != target_phones and substitute not in words
            }
            if kind == "nearest word":
                _, _, substitute = process.extractOne(target_phones, substitutes, scorer=Levenshtein.distance)
            else:
                substitute = str(rng.choice(list(substitutes)))
            words[words.index(word)] = substitute
            swap_kinds[sentence.utterance.id, sentence.words.index(word)] = kind
        swapped_sentences.append(replace(sentence, utterance=replace(sentence.utterance, text=" ".join(words))))
        if len(swapped_sentences) == SENTENCE_COUNT:
            break
    return swapped_sentences, swap_kinds


def compute_detection_metrics(verdicts: pd.DataFrame) -> dict[str, Any]:
    """Estimate the proportion of adjudicated errors among the judged words of `verdicts`, and among all of them."""
    is_error = verdicts["adjudicated"]
    is_judged_error = is_error[verdicts["judged"]]
    return {
        "words": len(is_error),
        "judged": len(is_judged_error),
        "of_judged": estimate_agresti_coull(is_judged_error.mean(), len(is_judged_error)),
        "of_all": estimate_agresti_coull(is_error.mean(), len(is_error)),
    }


def print_undetected_swaps(verdicts: pd.DataFrame, sentences: list[Sentence]) -> None:
    """Print each judged word that is swapped and not adjudicated as an error, with the synthesized text."""
    texts = {sentence.utterance.id: sentence.utterance.text for sentence in sentences}
    is_undetected = verdicts["judged"] & ~verdicts["adjudicated"] & (verdicts["swap"] != "none")
    for (utterance_id, _), word in verdicts.loc[is_undetected, "word"].items():
        print(f"Not detected: {word}, in {texts[utterance_id]!r}")


def main(corpus_directory: Path) -> None:
    """Verify the swapped sentences, and print and write the detection rates by candidate rule and kind of swap."""
    job = Job(run_dir=RUNS_DIRECTORY)
    voice = load_voice()
    cache = open_cache(job)
    sentences, _ = choose_sentences(read_librispeech(corpus_directory), WORDS_CONFIG, job.language, job.seed, cache)
    sentences, swap_kinds = swap_words(sentences, job.language)
    verifier = Verifier(load_recognisers(), sentences, job.language, WORDS_CONFIG.spellings, select_compute(job), cache)
    candidate_tokens = [
        verifier.score_clips(verifier.synthesize_candidate(voice, job.seed, index), index + 1)
        for index in range(CANDIDATE_COUNT)
    ]
    tokens = pd.concat([verifier.score_human_clips(), *candidate_tokens])

    rows = []
    for rule in ("any", "single"):
        verdicts = classify_word_errors(tokens, rule)
        verdicts = verdicts.assign(swap=[swap_kinds.get(word_key, "none") for word_key in verdicts.index])
        for kind, kind_verdicts in verdicts.groupby("swap"):
            rows.append({"candidates": rule, "swap": kind, **compute_detection_metrics(kind_verdicts)})
        if rule == "any":
            print_undetected_swaps(verdicts, sentences)
    table = Table("swaps", "Adjudicated as errors, in percent", rows)
    table.print(create_results_console())
    (STUDY_DIRECTORY / "swaps.csv").write_text(table.to_csv(), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
