"""Run the test of plan.yaml, and write results.csv. Repeating the command resumes it."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
from huggingface_hub import hf_hub_download
from piper_sentences import sample_texts, score_audio, synthesize_with_piper
from speakers import measure_distance

from tailtune import export_run, write_sheet
from tailtune.analysis.intervals import estimate_paired_ratio
from tailtune.storage.cache import Cache
from tailtune.storage.files import read_json, write_json
from tailtune.storage.run_directory import RunDirectory

STUDY_DIRECTORY = Path(__file__).parent
OUTPUT_DIRECTORY = Path("runs/asr_guided/test")
SPEAKERS = ("john", "bryce", "norman")
STEPS = ("train", "sentences")


def train_voice(speaker: str) -> None:
    """Run the user's command with an empty cache. Its wall time is recorded unless it resumes."""
    directory = OUTPUT_DIRECTORY / speaker
    is_first_attempt = not directory.exists()
    overrides = ["experiment=finetune", "recipe=asr_guided", f"voice.source=en_US-{speaker}-medium"]
    paths = [f"plan={STUDY_DIRECTORY}/plan.yaml", f"run_dir={directory}/run", f"cache_dir={directory}/cache"]
    start_time = time.perf_counter()
    subprocess.run([sys.executable, STUDY_DIRECTORY.parents[1] / "train.py", *overrides, *paths], check=True)
    if is_first_attempt:
        write_json(directory / "minutes.json", (time.perf_counter() - start_time) / 60)


def measure_letters(speaker: str) -> dict[str, object]:
    """Return the run's results on reserve words, and its time."""
    directory = OUTPUT_DIRECTORY / speaker
    summary = RunDirectory(directory / "run").read_finished_summary()
    results = {
        "letters": " ".join(summary["setup"]["intervention"]["letters"]),
        "accepted": summary["gate"]["accepted"],
        "minutes": read_json(directory / "minutes.json") if (directory / "minutes.json").exists() else None,
    }
    for group, change_name in (("reserve", "gain"), ("untouched", "change")):
        metrics = summary[group]
        results |= {f"{group}_{name}": metrics[name] for name in ("released", "trained", "floor", change_name)}
        bounds = zip(("low", "high"), metrics["intervals"][change_name], strict=True)
        results |= {f"{group}_{change_name}_{name}": bound for name, bound in bounds}
    return results


def measure_sentences(speaker: str, speech_directory: Path) -> dict[str, object]:
    """Export the trained voice, also if the gate rejected it, and compare it with the released file."""
    directory = OUTPUT_DIRECTORY / speaker
    file_name = f"en_US-{speaker}-medium.onnx"
    hub_path = f"en/en_US/{speaker}/medium/{file_name}"
    hf_hub_download("rhasspy/piper-voices", f"{hub_path}.json")
    models = {"released": Path(hf_hub_download("rhasspy/piper-voices", hub_path))}
    models["trained"] = directory / "export" / file_name
    if not models["trained"].exists():
        export_run(directory / "run", directory / "export", force=True)
    cache = Cache(directory / "cache")
    texts = sample_texts(speech_directory, cache)
    audio = {state: synthesize_with_piper(path, texts, directory / state) for state, path in models.items()}
    scores = {state: score_audio(paths, texts, cache) for state, paths in audio.items()}

    results: dict[str, object] = {"sentences": len(texts)}
    for name, errors, total in (("phone_error", "errors", "phones"), ("word_error", "word_errors", "words")):
        results |= {f"{name}_{state}": table[errors].sum() / table[total].sum() for state, table in scores.items()}
        released_errors = scores["released"][errors]
        reduction = estimate_paired_ratio(released_errors - scores["trained"][errors], released_errors)
        results |= {f"{name}_reduction_{field}": value for field, value in vars(reduction).items()}
    for name in ("mos", "seconds"):
        results |= {f"{name}_{state}": table[name].mean() for state, table in scores.items()}
    distances = {state: measure_distance(audio["released"], paths) for state, paths in audio.items()}
    return results | {f"speaker_distance_{state}": distance for state, distance in distances.items()}


def main() -> None:
    """Run the selected steps for the selected voices, and tabulate every voice that has results."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech_directory", type=Path, help="the directory that contains LibriSpeech/")
    parser.add_argument("--speakers", nargs="*", choices=SPEAKERS, default=SPEAKERS)
    parser.add_argument("--steps", nargs="*", choices=STEPS, default=STEPS)
    arguments = parser.parse_args()
    for speaker in arguments.speakers:
        directory = OUTPUT_DIRECTORY / speaker
        if "train" in arguments.steps:
            train_voice(speaker)
        if "sentences" in arguments.steps:
            results = measure_letters(speaker) | measure_sentences(speaker, arguments.speech_directory)
            write_json(directory / "results.json", results)
            if not (directory / "listening").exists():
                write_sheet(directory / "run", directory / "listening")
    paths = {speaker: OUTPUT_DIRECTORY / speaker / "results.json" for speaker in SPEAKERS}
    table = pd.DataFrame({speaker: read_json(path) for speaker, path in paths.items() if path.exists()})
    table.map(lambda value: round(value, 4) if isinstance(value, float) else value).to_csv(
        STUDY_DIRECTORY / "results.csv", index_label="measure"
    )


if __name__ == "__main__":
    main()
