"""The tasks of the word verifier, which separates a voice's word errors from those of the recognizer."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tailtune.analysis.words import summarize_word_errors
from tailtune.corpora.base import Corpus
from tailtune.errors import UserError
from tailtune.probing.clips import Clips
from tailtune.probing.sentences import choose_sentences
from tailtune.probing.verifier import CLIP_PREFIX, Verifier
from tailtune.recognisers.file import TranscriptFile
from tailtune.recognisers.load import RecognizersByRole
from tailtune.reporting.tables import format_spreadsheet_csv
from tailtune.settings import Job, Words
from tailtune.storage.files import write_text
from tailtune.storage.hashing import compute_hash
from tailtune.storage.run_directory import RunDirectory
from tailtune.tasks.dry_run import DryRunReport
from tailtune.tasks.evaluation_context import open_cache, select_compute
from tailtune.tasks.items import PreparedItemList
from tailtune.tasks.results import WordsResult
from tailtune.tasks.run_loggers import Loggers
from tailtune.tasks.runner import PreparedRun, Summary
from tailtune.tasks.task import PreparedTask, define_task
from tailtune.voices.base import Voice
from tailtune.voices.kokoro import KokoroVoice
from tailtune.voices.phonemes import require_matching_language

_logger = logging.getLogger(__name__)

_DEFAULT_TAKE_COUNT = 4


@define_task
def verify_words(
    job: Job,
    voices: Sequence[Voice],
    recognisers: RecognizersByRole,
    corpus: Corpus,
    words: Words = Words(),
    config: Mapping[str, Any] | None = None,
    logger: Loggers = None,
) -> PreparedTask[WordsResult]:
    """Transcribe the human recording and the synthetic candidates of each sentence, and classify the word errors.

    Each of `voices` synthesizes `words.takes` candidates per sentence. The voices are scored together as one system.
    """
    _require_distinct_voices(voices)
    take_count = _resolve_take_count(voices, words)
    cache = open_cache(job)
    sentences, validated = choose_sentences(corpus, words, job.language, job.seed, cache)
    verifier = Verifier(recognisers, sentences, job.language, words.spellings, select_compute(job), cache)
    for voice in voices:
        require_matching_language(voice.front_end, job.language)
    candidates = [
        verifier.synthesize_candidate(voice, job.seed, take) for voice in voices for take in range(take_count)
    ]
    clip_sets = [verifier.get_human_clips(), *candidates]

    def execute(directory: RunDirectory, _: object) -> Summary:
        _logger.info(f"Transcribing {len(sentences)} human recordings")
        tables = [verifier.score_human_clips()]
        for candidate_number, clips in enumerate(candidates, 1):
            _logger.info(f"Synthesizing and transcribing candidate {candidate_number} of {len(candidates)}")
            tables.append(verifier.score_clips(clips, candidate_number))
        tokens = pd.concat(tables, ignore_index=True)
        directory.write_tokens(tokens)
        for clips in clip_sets:
            clips.save(directory.audio_directory, CLIP_PREFIX)
        return {**summarize_word_errors(tokens), "corpus": validated.build_record()}

    setup = {
        "voice": {
            "name": "+".join(voice.name for voice in voices),
            "identity": "+".join(voice.identity for voice in voices),
        },
        "candidates": {"voices": len(voices), "takes": take_count},
        "corpus": {"name": corpus.name, "identity": validated.corpus.compute_identity()},
        "words": words.model_dump(exclude={"takes", "spellings"}),
        "inputs": {
            "clips_identity": compute_hash([candidate.keys for candidate in candidates])[:16],
            "words_identity": compute_hash([sentence.words for sentence in sentences])[:16],
        },
    }
    word_count = sum(len(sentence.words) for sentence in sentences)
    description = (
        f"Three recognizers would transcribe {len(sentences)} sentences of {word_count} words, "
        f"each from its human recording and from {len(candidates)} candidates. Nothing is trained."
    )
    return PreparedRun(
        job=job,
        task="words",
        result_type=WordsResult,
        report=DryRunReport(description),
        build_setup=lambda: {**setup, **verifier.build_record()},
        execute=execute,
        models=[verifier],
        validate_inputs=lambda: _require_transcripts(job.run_dir.expanduser(), verifier, clip_sets),
        config=config,
        loggers=logger,
    )


@define_task
def write_sentences(job: Job, corpus: Corpus, words: Words = Words()) -> PreparedTask[Path]:
    """Write the verifier's texts to `items.csv` in `job.run_dir`, for another system to synthesize."""
    sentences, _ = choose_sentences(corpus, words, job.language, job.seed, open_cache(job))
    takes = range(words.takes or _DEFAULT_TAKE_COUNT)
    lines = [(sentence.build_line(job.seed, take), take) for sentence in sentences for take in takes]
    return PreparedItemList(job, lines)


def _require_distinct_voices(voices: Sequence[Voice]) -> None:
    identities = {voice.identity for voice in voices}
    if not voices or len(identities) < len(voices):
        raise UserError(
            f"The word verifier needs at least one voice, and no duplicates, but the voices are "
            f"{[voice.name for voice in voices]}. Check voice.source and voice.speaker."
        )


def _resolve_take_count(voices: Sequence[Voice], words: Words) -> int:
    """Return `words.takes`, or its default: several for a single stochastic voice, and otherwise 1."""
    is_deterministic = any(isinstance(voice, KokoroVoice) for voice in voices)
    if words.takes is None:
        return 1 if is_deterministic or len(voices) > 1 else _DEFAULT_TAKE_COUNT
    if is_deterministic and words.takes > 1:
        raise UserError(
            f"words.takes is {words.takes}, but Kokoro synthesizes the same audio for every seed. Set words.takes=1. "
            "For more candidates, list speakers: 'voice.speaker=[af_heart,am_michael]'."
        )
    return words.takes


def _require_transcripts(run_directory: Path, verifier: Verifier, clip_sets: Sequence[Clips]) -> None:
    """If a transcript file is missing any clip, export the clips for transcription, and raise `UserError`."""
    clip_names = dict.fromkeys(name for clips in clip_sets for name in clips.get_names(CLIP_PREFIX))
    for role, recognizer in verifier.recognisers.items():
        if not isinstance(recognizer, TranscriptFile):
            continue
        missing_names = [name for name in clip_names if name not in recognizer.texts]
        if not missing_names:
            continue
        verifier.load()  # reject unusable recognizers before anyone transcribes
        output_directory = Path(f"{run_directory}-clips")
        for clips in clip_sets:
            clips.save(output_directory, CLIP_PREFIX)
        template_path = output_directory / f"wanted-{len(missing_names)}.csv"
        if not template_path.exists():  # an existing file may contain the user's transcripts
            template = pd.DataFrame({"audio": [f"{name}.flac" for name in missing_names], "text": ""})
            write_text(template_path, format_spreadsheet_csv(template))
        raise UserError(
            f"recognisers.{role.lower()}: {recognizer.path} is missing {len(missing_names)} of the {len(clip_names)} "
            f"clips, such as {missing_names[0]}. They are in {output_directory}, and {template_path.name} there lists "
            f"them. Add their transcripts to {recognizer.path}, and repeat the command."
        )
