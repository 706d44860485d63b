"""Audit three Piper voices under both shipped rulers, and try the onset remedies on each.

python experiments/audit/run.py
"""

import shutil
from pathlib import Path

from tailtune.reporting.report import report
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Probe
from tailtune.tasks.audit import audit_letters
from tailtune.tasks.onset import try_remedies
from tailtune.voices.load import load_voice

STUDY_DIRECTORY = Path(__file__).parent
RUNS_DIRECTORY = Path("runs/study-audit")
VOICE_NAMES = ("en_US-ljspeech-medium", "en_US-john-medium", "en_US-kristin-medium")
RESULT_FILES = ("verdicts.csv", "letters.csv", "onset.csv", "remedies.csv", "remedies_pooled.csv", "remedies.png")


def main() -> None:
    """Run both tasks for each voice, and copy the result files of their joint report."""
    rulers = [HeadRuler("wav2vec2"), HeadRuler("whisper")]
    for voice_name in VOICE_NAMES:
        voice = load_voice(voice_name)
        audit_job = Job(run_dir=RUNS_DIRECTORY / f"letters-{voice_name}", logger={"mode": "disabled"})
        audit_letters(audit_job, voice, rulers)
        onset_job = Job(run_dir=RUNS_DIRECTORY / f"onset-{voice_name}", logger={"mode": "disabled"})
        try_remedies(onset_job, voice, rulers, Probe(screening_words=12))
    report(RUNS_DIRECTORY)
    for file_name in RESULT_FILES:
        shutil.copy(RUNS_DIRECTORY / "report" / file_name, STUDY_DIRECTORY)


if __name__ == "__main__":
    main()
