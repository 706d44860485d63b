"""Measure a human baseline (floor) by scoring a corpus of recordings."""

from collections import Counter
from typing import Any

import pandas as pd
from rapidfuzz.distance import Levenshtein

from tailtune.analysis.tokens import CELL_COLUMNS, filter_scorable_tokens
from tailtune.corpora.validation import ValidatedCorpus
from tailtune.errors import UserError
from tailtune.probing.clips import Clips
from tailtune.probing.floor_validation import validate_floor
from tailtune.probing.scoring import SCORER_VERSION, Scorer
from tailtune.probing.words import compute_zipf_bin
from tailtune.rulers.base import Ruler
from tailtune.storage.floor import FloorFile
from tailtune.text.g2p import get_g2p_version, phonemize_text
from tailtune.text.spans import find_text_spans

# With fewer speakers, utterances are the clusters, and the floor does not generalize to other speakers.
_MIN_SPEAKER_COUNT = 8


def build_floor_identity(ruler: Ruler, language: str) -> dict[str, object]:
    """Return the header fields that must be equal for a floor to apply to `ruler` and `language`."""
    return {"ruler_identity": ruler.identity, "language": language, "g2p": get_g2p_version(), "scorer": SCORER_VERSION}


def score_recordings(validated: ValidatedCorpus, scorer: Scorer) -> tuple[pd.DataFrame, dict[str, FloorFile]]:
    """Return the token table of a human corpus, and each ruler's floor. Call `require_unseen_recordings` first."""
    utterances = validated.corpus.utterances
    clips = Clips.from_recordings([utterance.audio for utterance in utterances if utterance.audio])

    rows: list[dict[str, Any]] = []
    phone_count = 0
    phone_error_counts: Counter[str] = Counter()  # by ruler name
    excluded_counts: Counter[str] = Counter()  # by reason
    for utterance, hypotheses in zip(utterances, scorer.recognize_phones(clips), strict=True):
        spans = find_text_spans(utterance.text, scorer.language)
        excluded_counts.update(span.excluded for span in spans if span.excluded)
        scorable_spans = [span for span in spans if not span.excluded]
        for token in scorer.score_tokens(utterance.text, scorable_spans, hypotheses):
            rows.append({**token, "speaker": utterance.speaker, "clip": utterance.id})
        expected_phones = phonemize_text(utterance.text, scorer.language).phones
        phone_count += len(expected_phones)
        for ruler in scorer.rulers:
            predicted_phones = ruler.regrouped(hypotheses[ruler.name], expected_phones).phones
            phone_error_counts[ruler.name] += Levenshtein.distance(expected_phones, predicted_phones)
    if not rows:
        raise UserError(
            f"No letter of {validated.corpus.name} maps to phones with language={scorer.language}. "
            "Set language to that of the transcripts."
        )
    tokens = pd.DataFrame(rows)

    corpus_record = {**validated.build_record(), "identity": validated.corpus.compute_identity()}
    # Store only the count: floor files are shared, and the skipped rows contain local paths.
    corpus_record["skipped"] = len(validated.skipped)
    floors = {}
    for ruler in scorer.rulers:
        counts, cluster_column = count_tokens(tokens[tokens["ruler"] == ruler.name], scorer.language)
        header = {
            "ruler": ruler.name,
            **build_floor_identity(ruler, scorer.language),
            "corpus": corpus_record,
            "cluster": cluster_column,
            "overlap_checked": True,
            "phone_error_rate": phone_error_counts[ruler.name] / phone_count,
            "tokens": int(counts["tokens"].sum()),
            "excluded": excluded_counts,
            "compute": scorer.compute.label,
        }
        floors[ruler.name] = FloorFile(counts, header)
        validate_floor(floors[ruler.name], ruler)
    return tokens, floors


def count_tokens(tokens: pd.DataFrame, language: str) -> tuple[pd.DataFrame, str]:
    """Aggregate one ruler's human tokens into `FloorFile.counts`. Also return the column that defines the clusters."""
    cluster_column = "speaker" if tokens["speaker"].nunique() >= _MIN_SPEAKER_COUNT else "clip"
    tokens = filter_scorable_tokens(tokens)
    zipf_bins = {word: compute_zipf_bin(word, language) for word in tokens["word"].unique()}
    cluster_indices, _ = pd.factorize(tokens[cluster_column])
    tokens = tokens.assign(cluster=cluster_indices, zipf=tokens["word"].map(zipf_bins))
    groups = tokens.groupby(["cluster", *CELL_COLUMNS, "zipf"], as_index=False)
    counts = groups.agg(tokens=("correct", "size"), correct=("correct", "sum"), relaxed=("relaxed", "sum"))
    return counts, cluster_column
