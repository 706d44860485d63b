"""Validate the audit itself.

python experiments/audit/checks.py planted             detection of injected faults
python experiments/audit/checks.py human FLOOR_RUN     false positives on human speech
python experiments/audit/checks.py spans COMMON_VOICE  percentage of letters that have a phone span
python experiments/audit/checks.py power               power to detect a deficit of 30 or 40 points
"""

import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from torch import Tensor

from tailtune.analysis.audit import compute_cell_verdicts
from tailtune.analysis.cells import FloorEstimator, classify_deficit
from tailtune.analysis.intervals import Estimate, estimate_clustered_proportion
from tailtune.analysis.tokens import CELL_COLUMNS
from tailtune.corpora.commonvoice import read_commonvoice
from tailtune.probing.floor_measurement import count_tokens
from tailtune.probing.floors import SHIPPED_FLOOR_DIRECTORY
from tailtune.probing.trials import build_trials, score_trials
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Probe
from tailtune.storage.floor import FloorFile
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.audit import audit_letters
from tailtune.tasks.evaluation_context import EvaluationContext
from tailtune.text.spans import find_text_spans
from tailtune.training.interventions import initialize_embedding
from tailtune.voices.load import load_voice
from tailtune.voices.vits.voice import VitsVoice

RUNS_DIRECTORY = Path("runs/study-planted")
RANDOMIZED_SYMBOLS = "bfm"
DEGRADED_SYMBOL = "p"
REMOVED_SYMBOL = "v"
TARGET_ACCURACY_LOSS = 0.4
BISECTION_STEP_COUNT = 6
LANGUAGES_BY_LOCALE = {"en": "en-us", "de": "de", "hi": "hi", "ru": "ru"}
MIN_FLOOR_ACCURACY = 0.7
SIMULATIONS_PER_FLOOR = 300


def find_degraded_row(voice: VitsVoice, evaluation: EvaluationContext, random_row: Tensor) -> Tensor:
    """Bisect between the row of `DEGRADED_SYMBOL` and `random_row` for a loss of `TARGET_ACCURACY_LOSS`.

    The loss is measured on selection words, which the audit does not use.
    """
    items = evaluation.word_selector.select_for_letter(DEGRADED_SYMBOL, DEGRADED_SYMBOL, {"selection": 30})
    trials = build_trials(items, 1, 0)

    def measure_accuracy(candidate_voice: VitsVoice) -> float:
        return (score_trials(candidate_voice, trials, evaluation.scorer)["outcome"] == "correct").mean()

    pretrained_row = voice.get_rows([DEGRADED_SYMBOL])[0]
    pretrained_accuracy = measure_accuracy(voice)
    low, high = 0.0, 1.0
    for _ in range(BISECTION_STEP_COUNT):
        weight = (low + high) / 2
        degraded_row = pretrained_row.lerp(random_row, weight)
        accuracy = measure_accuracy(voice.copy_with_rows({DEGRADED_SYMBOL: degraded_row}))
        if pretrained_accuracy - accuracy < TARGET_ACCURACY_LOSS:
            low = weight
        else:
            high = weight
    return degraded_row


def check_injected_faults() -> None:
    """Print the failing letters of the default voice, before and after five of its symbols are damaged."""
    voice = load_voice()
    rulers = [HeadRuler()]
    healthy_job = Job(run_dir=RUNS_DIRECTORY / "healthy", logger={"mode": "disabled"})
    faulty_job = Job(run_dir=RUNS_DIRECTORY / "faulty", logger={"mode": "disabled"})
    evaluation = EvaluationContext.create(healthy_job, voice, rulers, Probe())
    rows = {symbol: initialize_embedding(voice, "random", 0, symbol) for symbol in RANDOMIZED_SYMBOLS + DEGRADED_SYMBOL}
    rows[DEGRADED_SYMBOL] = find_degraded_row(voice, evaluation, rows[DEGRADED_SYMBOL])
    faulty_voice = voice.copy_with_rows(rows)
    del faulty_voice.front_end.vocabulary[REMOVED_SYMBOL]

    before = audit_letters(healthy_job, voice, rulers)
    after = audit_letters(faulty_job, faulty_voice, rulers)
    loss = before["letters"][DEGRADED_SYMBOL]["accuracy"] - after["letters"][DEGRADED_SYMBOL]["accuracy"]
    print(
        f"injected faults: {RANDOMIZED_SYMBOLS} randomized, {DEGRADED_SYMBOL} degraded by {100 * loss:.0f} points, "
        f"{REMOVED_SYMBOL} removed"
    )
    print("healthy voice:", *before["failing_letters"])
    print("faulty voice:", *after["failing_letters"], "; missing rows:", *after["missing_rows"])


def check_human_speech(floor_run_directory: str) -> None:
    """Audit each half of the speakers against a floor from the other half, and print the counts of verdicts."""
    for ruler, tokens in RunDirectory(Path(floor_run_directory)).read_tokens().groupby("ruler"):
        speakers = sorted(tokens["speaker"].unique())
        is_first_half = tokens["speaker"].isin(speakers[::2])
        for half, is_audited in (("first", is_first_half), ("second", ~is_first_half)):
            floors = FloorEstimator(count_tokens(tokens[~is_audited], "en-us")[0])
            cell_counts = Counter(compute_cell_verdicts(tokens[is_audited], floors, CELL_COLUMNS)["verdict"])
            letter_counts = Counter(compute_cell_verdicts(tokens[is_audited], floors, ["letter"])["verdict"])
            print(f"{ruler}, {half} half: cells {dict(cell_counts)}; letters {dict(letter_counts)}")


def check_span_coverage(common_voice_directory: str) -> None:
    """Print, by language, the percentage of consonant letters with a span and with each reason for exclusion."""
    rows = {}
    for locale, language in LANGUAGES_BY_LOCALE.items():
        texts = [utterance.text for utterance in read_commonvoice(Path(common_voice_directory, locale)).utterances]
        counts = Counter(span.excluded or "span" for text in texts for span in find_text_spans(text, language))
        percentages = {reason: round(100 * count / counts.total(), 1) for reason, count in counts.most_common()}
        rows[locale] = {"letters": counts.total(), **percentages}
    print(pd.DataFrame(rows).T.fillna(0).to_string())


def simulate_verdict(floor: Estimate, deficit: float, word_count: int, rng: np.random.Generator) -> str:
    """Return the verdict on simulated words whose accuracy is `deficit` below `floor`, with one outcome per word."""
    is_correct = rng.random(word_count) < floor.value - deficit
    return classify_deficit(estimate_clustered_proportion(is_correct, np.ones(word_count)), floor)


def check_power() -> None:
    """Print how often a simulated deficit fails, against the shipped floors of at least `MIN_FLOOR_ACCURACY`.

    The simulation assumes that a word has the same outcome in both carrier phrases.
    """
    rng = np.random.default_rng(0)
    estimator = FloorEstimator(FloorFile.read(SHIPPED_FLOOR_DIRECTORY / "wav2vec2.parquet").counts)
    words_per_cell = Probe().screening_words
    for columns, word_count in ((CELL_COLUMNS, words_per_cell), (["letter"], 3 * words_per_cell)):
        floors = [
            estimator.estimate_for_tokens(group_counts[CELL_COLUMNS].drop_duplicates())
            for _, group_counts in estimator.counts.groupby(columns)
        ]
        for deficit in (0.3, 0.4):
            is_detected = [
                simulate_verdict(floor, deficit, word_count, rng) == "fails"
                for floor in floors
                if floor.value >= MIN_FLOOR_ACCURACY
                for _ in range(SIMULATIONS_PER_FLOOR)
            ]
            print(f"{' × '.join(columns)}, {word_count} words, {100 * deficit:.0f} points: {np.mean(is_detected):.0%}")


CHECKS: dict[str, Callable[..., None]] = {
    "planted": check_injected_faults,
    "human": check_human_speech,
    "spans": check_span_coverage,
    "power": check_power,
}

if __name__ == "__main__":
    CHECKS[sys.argv[1]](*sys.argv[2:])
