"""Run the word verifier on a Piper voice and on Kokoro. Repeating the command resumes it.

python experiments/verifier/run.py TEST_CLEAN KOKORO_VOICES
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

from tailtune.corpora.librispeech import read_librispeech
from tailtune.recognisers.load import load_recognisers
from tailtune.reporting.tables import format_spreadsheet_csv
from tailtune.settings import Job, Words
from tailtune.tasks.words import verify_words
from tailtune.voices.kokoro import KokoroVoice
from tailtune.voices.load import load_voice

STUDY_DIRECTORY = Path(__file__).parent
RUNS_DIRECTORY = Path("runs/study-verifier")
KOKORO_SPEAKERS = ("af_heart", "af_bella", "am_michael", "am_fenrir")
WORDS_CONFIG = Words(sentences=200, enrich=0.75, max_words=12)
TABLE_NAMES = ("bands", "rules", "masking", "rare_share", "evaluators")


def main(corpus_directory: Path, styles_directory: Path) -> None:
    """Verify both systems, and concatenate each table of their reports into one CSV file."""
    corpus = read_librispeech(corpus_directory)
    recognizers = load_recognisers()
    voice_loaders = {
        "piper": lambda: [load_voice()],
        "kokoro": lambda: [KokoroVoice(speaker=speaker, styles=styles_directory) for speaker in KOKORO_SPEAKERS],
    }
    for system, load_voices in voice_loaders.items():
        job = Job(run_dir=RUNS_DIRECTORY / system, logger={"mode": "disabled"})
        verify_words(job, load_voices(), recognizers, corpus, WORDS_CONFIG)
        shutil.copy(RUNS_DIRECTORY / system / "report" / "bands.png", STUDY_DIRECTORY / f"bands_{system}.png")
    for table_name in TABLE_NAMES:
        tables = {
            system: pd.read_csv(RUNS_DIRECTORY / system / "report" / f"{table_name}.csv") for system in voice_loaders
        }
        combined_table = pd.concat(tables, names=["voice"]).reset_index("voice")
        (STUDY_DIRECTORY / f"{table_name}.csv").write_text(format_spreadsheet_csv(combined_table), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
