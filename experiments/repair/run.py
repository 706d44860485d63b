"""Run the test of plan.yaml. Repeating the command resumes it, and NAME selects jobs.

python experiments/repair/run.py SPEECH [NAME ...]
"""

import sys
from itertools import product
from pathlib import Path

from tailtune.corpora.librispeech import read_librispeech
from tailtune.recognisers.load import load_recognisers
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Probe, Recipe, RowRepair, Words
from tailtune.tasks.e4 import train_e4
from tailtune.tasks.words import verify_words
from tailtune.training.interventions import initialize_embedding
from tailtune.voices.load import load_run, load_voice

STUDY_DIRECTORY = Path(__file__).parent
RUNS_DIRECTORY = Path("runs/study-repair")
VOICE_NAME = "en_US-john-medium"
LETTERS = list("bgnstv")
SYMBOLS = "bɡnstv"  # the phones of LETTERS, with the IPA ɡ
PROBE = Probe(selection_words=40, reserve_words=50, every=200)
DISABLED_LOGGER = {"mode": "disabled"}
JOB_NAMES = [
    *(f"{state}-repair-{count}-{seed}" for state, count, seed in product(("lost", "healthy"), (40, 10), range(3))),
    "lost-rows-40-0",
    *(f"words-{state}" for state in ("released", "start", "kept")),
]


def run_training_job(speech_directory: Path, job_name: str) -> None:
    """Train the rows of `LETTERS`. `job_name` is STATE-RECIPE-UTTERANCES-SEED, and only lost rows are gated."""
    row_state, recipe_name, utterance_count, seed = job_name.split("-")
    is_lost = row_state == "lost"
    intervention = RowRepair(
        name="lost_rows" if is_lost else "failing_rows", letters=LETTERS, utterances=int(utterance_count), gate=is_lost
    )
    job = Job(
        run_dir=RUNS_DIRECTORY / "test" / job_name,
        seed=int(seed),
        plan=STUDY_DIRECTORY / "plan.yaml",
        logger=DISABLED_LOGGER,
    )
    corpus = read_librispeech(speech_directory / "LibriSpeech/train-clean-5")
    train_e4(job, load_voice(VOICE_NAME), [HeadRuler()], corpus, intervention, Recipe(name=recipe_name), PROBE)


def run_verifier_job(speech_directory: Path, job_name: str) -> None:
    """Measure the word error of seed 0's voice, in the state that `job_name` names: released, start or kept."""
    voice = load_run(RUNS_DIRECTORY / "test/lost-repair-40-0") if job_name == "words-kept" else load_voice(VOICE_NAME)
    if job_name == "words-start":
        voice = voice.copy_with_rows({symbol: initialize_embedding(voice, "random", 0, symbol) for symbol in SYMBOLS})
    corpus = read_librispeech(speech_directory / "LibriSpeech/test-clean")
    job = Job(run_dir=RUNS_DIRECTORY / job_name, logger=DISABLED_LOGGER)
    verify_words(job, [voice], load_recognisers(), corpus, Words(sentences=80, max_words=12, takes=1))


def main(speech_directory: Path, job_names: list[str]) -> None:
    """Run the jobs in order. `words-kept` needs the finished run `lost-repair-40-0`."""
    for job_name in job_names:
        if job_name.startswith("words"):
            run_verifier_job(speech_directory, job_name)
        else:
            run_training_job(speech_directory, job_name)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or JOB_NAMES)
