"""Run the control experiments on the development voice. Repeating the command resumes them, and NAME selects jobs.

python experiments/repair/controls.py SPEECH [NAME ...]
"""

import sys
from dataclasses import replace
from pathlib import Path

import soundfile
from run import DISABLED_LOGGER, PROBE, RUNS_DIRECTORY

from tailtune.corpora.audio import ASR_SAMPLE_RATE, read_audio
from tailtune.corpora.base import Corpus
from tailtune.corpora.librispeech import read_librispeech
from tailtune.corpora.ljspeech import read_ljspeech
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Recipe, RowRepair
from tailtune.tasks.e4 import train_e4
from tailtune.voices.load import load_voice

JOB_NAMES = ["opus-rows", "failing-repair"]
OPUS_COMPRESSION_LEVEL = 0.93  # libsndfile's setting for about 24 kbit/s, the bit rate of the study's LibriSpeech


def encode_as_opus(corpus: Corpus) -> Corpus:
    """Return a copy of `corpus` whose recordings are 16 kHz Opus files. Existing files are reused."""
    output_directory = RUNS_DIRECTORY / "opus"
    output_directory.mkdir(parents=True, exist_ok=True)
    utterances = []
    for utterance in corpus.utterances:
        path = output_directory / f"{utterance.id}.opus"
        if not path.exists():
            audio = read_audio(utterance.audio, ASR_SAMPLE_RATE)
            soundfile.write(
                path, audio, ASR_SAMPLE_RATE, "OPUS", format="OGG", compression_level=OPUS_COMPRESSION_LEVEL
            )
        utterances.append(replace(utterance, audio=path))
    return replace(corpus, name=f"{corpus.name} as Opus", utterances=tuple(utterances))


def run_control_job(speech_directory: Path, job_name: str) -> None:
    """Run the control `job_name`, which is CONTROL-RECIPE with the control `opus` or `failing`."""
    control, recipe_name = job_name.split("-")
    if control == "opus":
        corpus = encode_as_opus(read_ljspeech(speech_directory / "LJSpeech-1.1"))
        intervention = RowRepair(name="lost_rows", letters=list("dfklmp"))
    else:
        corpus = read_librispeech(speech_directory / "LibriSpeech/train-clean-5")
        intervention = RowRepair()  # without `letters`, it trains those that fail an audit
    job = Job(run_dir=RUNS_DIRECTORY / "controls" / job_name, logger=DISABLED_LOGGER)
    train_e4(job, load_voice(), [HeadRuler()], corpus, intervention, Recipe(name=recipe_name), PROBE)


if __name__ == "__main__":
    for name in sys.argv[2:] or JOB_NAMES:
        run_control_job(Path(sys.argv[1]), name)
