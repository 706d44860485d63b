"""Train lost and healthy embedding rows on 10 or 40 utterances, by the voice's speaker or by other speakers.

python experiments/e4/run.py LJSPEECH LIBRISPEECH_PART
"""

import argparse
from itertools import product
from pathlib import Path

from tailtune.analysis.repairs import compute_state_metrics
from tailtune.corpora.librispeech import read_librispeech
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.reporting.figures import plot_forest
from tailtune.reporting.tables import Table
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Probe, Recipe, RowRepair
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.e4 import train_e4
from tailtune.voices.load import load_voice

STUDY_DIRECTORY = Path(__file__).parent
RUNS_DIRECTORY = Path("runs/study-e4")
LETTERS = list("dfklmp")
INTERVENTION_NAMES = {"lost": "lost_rows", "healthy": "failing_rows"}  # by the initial state of the rows
UTTERANCE_COUNTS = (40, 10)
PROBE = Probe(selection_words=40, reserve_words=50, every=160)


def main() -> None:
    """Run all eight conditions, rewrite results.csv after each, and plot the changes in accuracy."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ljspeech", type=Path, help="recordings of the voice's speaker")
    parser.add_argument("librispeech_part", type=Path, help="recordings of other speakers")
    arguments = parser.parse_args()
    voice = load_voice()
    rulers = [HeadRuler()]
    corpora = {"own": read_ljspeech(arguments.ljspeech), "other": read_librispeech(arguments.librispeech_part)}
    results = []
    accuracy_changes = {}
    for row_state, speaker, utterance_count in product(INTERVENTION_NAMES, corpora, UTTERANCE_COUNTS):
        job = Job(run_dir=RUNS_DIRECTORY / f"{row_state}-{speaker}-{utterance_count}", logger={"mode": "disabled"})
        intervention = RowRepair(name=INTERVENTION_NAMES[row_state], letters=LETTERS, utterances=utterance_count)
        summary = train_e4(job, voice, rulers, corpora[speaker], intervention, Recipe(name="rows"), PROBE)
        reserve_tokens = RunDirectory(job.run_dir).read_tokens().query("split == 'reserve'")
        target_metrics = compute_state_metrics(reserve_tokens.query("target"))
        untouched_metrics = compute_state_metrics(reserve_tokens.query("not target"))
        results.append(
            {
                "rows": row_state,
                "speaker": speaker,
                "utterances": utterance_count,
                **target_metrics,
                "untouched_drift": untouched_metrics["kept_change"],
                "kept_rows": " ".join(f"{symbol}:{row['kept']}" for symbol, row in summary["gate"]["rows"].items()),
            }
        )
        for state in ("trained", "kept"):
            label = f"{row_state} rows, {speaker} speaker, {utterance_count}: {state}"
            accuracy_changes[label] = target_metrics[f"{state}_change"]
        (STUDY_DIRECTORY / "results.csv").write_text(Table("", "", results).to_csv(), encoding="utf-8")
    figure = plot_forest(accuracy_changes, "change in accuracy from the start, on reserve words")
    figure.savefig(STUDY_DIRECTORY / "changes.png", dpi=110)


if __name__ == "__main__":
    main()
