"""Run the recipe comparison of plan.yaml. Repeating the command resumes it.

python experiments/e2/recordings/run.py KATHLEEN
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
from rapidfuzz.distance import Levenshtein

from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.probing.scoring import Scorer
from tailtune.reporting.report import report
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Probe, Recipe
from tailtune.tasks.e2 import train_e2
from tailtune.tasks.evaluation_context import create_scorer
from tailtune.text.g2p import phonemize_text
from tailtune.voices.base import Line, Voice
from tailtune.voices.load import load_run, load_voice

STUDY_DIRECTORY = Path(__file__).parent
RUNS_DIRECTORY = Path("runs/study-e2-recordings")
RECIPES = [
    Recipe(name="row_lr", scope="whole", lr=2e-5, row_lr=1e-2, updates=200),
    Recipe(name="standard", scope="whole", lr=2e-5, row_lr=None, updates=200),
]
SEEDS = range(4)
HELD_OUT_SENTENCE_COUNT = 60


def measure_phone_error_rate(voice: Voice, lines: list[Line], scorer: Scorer) -> float:
    """Return the total edit distance between recognized and expected phones, per expected phone."""
    references = [phonemize_text(line.text, "en-us").phones for line in lines]
    hypotheses = scorer.recognize_phones(scorer.synthesize_clips(voice, lines))
    error_count = sum(
        Levenshtein.distance(reference, hypothesis["wav2vec2"].phones)
        for reference, hypothesis in zip(references, hypotheses, strict=True)
    )
    return error_count / sum(map(len, references))


def main(corpus_directory: Path) -> None:
    """Train each recipe on each seed, measure its phone error rate on held-out sentences, and copy the results."""
    voice = load_voice()
    rulers = [HeadRuler()]
    corpus = read_ljspeech(corpus_directory)
    held_out_lines = [Line(utterance.text) for utterance in corpus.utterances[-HELD_OUT_SENTENCE_COUNT:]]
    training_corpus = replace(corpus, utterances=corpus.utterances[:-HELD_OUT_SENTENCE_COUNT])
    scorer = create_scorer(Job(run_dir=RUNS_DIRECTORY), rulers)

    error_rates = {"released": measure_phone_error_rate(voice, held_out_lines, scorer)}
    for seed in SEEDS:
        for recipe in RECIPES:
            run_name = f"{recipe.name}-{seed}"
            job = Job(
                run_dir=RUNS_DIRECTORY / run_name,
                seed=seed,
                plan=STUDY_DIRECTORY / "plan.yaml",
                logger={"mode": "disabled"},
                trainer={"checkpoint_every": 100},
            )
            train_e2(job, voice, rulers, training_corpus, recipe=recipe, probe=Probe(every=100))
            error_rates[run_name] = measure_phone_error_rate(load_run(job.run_dir), held_out_lines, scorer)
            table = pd.Series(error_rates, name="phone_error").round(4)
            table.to_csv(STUDY_DIRECTORY / "phone_error.csv", index_label="voice")
    report(RUNS_DIRECTORY)
    for file_name in ("recipes.csv", "differences_reserve.csv", "gaps.png"):
        shutil.copy(RUNS_DIRECTORY / "report" / file_name, STUDY_DIRECTORY)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
