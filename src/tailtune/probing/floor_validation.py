"""Checks that a human baseline (floor) is a valid reference for its phone recognizer (ruler)."""

from collections.abc import Sequence

from tailtune.corpora.base import Corpus
from tailtune.errors import UserError
from tailtune.rulers.base import Ruler
from tailtune.rulers.fingerprints import find_matching_utterances
from tailtune.rulers.head import HeadRuler
from tailtune.storage.floor import FloorFile

# Higher than the limit for a fitted head, because a multilingual ruler also differs from espeak in notation.
MAX_PHONE_ERROR_RATE = 0.7
_MIN_TOKEN_COUNT = 20  # fewer consonant tokens give no usable estimate of the error rate
_LEAKAGE_EXPLANATION = "A floor on training data is too high, so correct letters would fail."


def require_unseen_recordings(corpus: Corpus, rulers: Sequence[Ruler]) -> None:
    """Raise `UserError` if a ruler was fitted on any recording of `corpus`."""
    for ruler in rulers:
        if not isinstance(ruler, HeadRuler):
            continue
        fingerprints = ruler.get_training_fingerprints()
        if fingerprints is None:
            _require_other_corpus_name(corpus.name, ruler)
        elif matches := find_matching_utterances(corpus.utterances, fingerprints):
            raise UserError(
                f"corpus.root: the ruler {ruler.name} was fitted on {len(matches)} of the {len(corpus.utterances)} "
                f"recordings of {corpus.name}, such as {matches[0].id}. {_LEAKAGE_EXPLANATION} "
                "Measure it on other recordings, such as a test split."
            )


def validate_floor(floor: FloorFile, ruler: Ruler) -> None:
    """Raise `UserError` if the header of `floor` shows a failed recognition, or the ruler's training corpus."""
    header = floor.header
    corpus_name = header["corpus"]["name"]
    if header["phone_error_rate"] > MAX_PHONE_ERROR_RATE and header["tokens"] >= _MIN_TOKEN_COUNT:
        raise UserError(
            f"The ruler {ruler.name} has a phone error rate of {header['phone_error_rate']:.1%} on the human "
            f"recordings of {corpus_name}, and the limit for a floor is {MAX_PHONE_ERROR_RATE:.0%}. Check that the "
            f"transcripts match the audio and language ({header['language']}), or choose another ruler."
        )
    if isinstance(ruler, HeadRuler) and not header.get("overlap_checked"):
        _require_other_corpus_name(corpus_name, ruler)


def _require_other_corpus_name(corpus_name: str, ruler: HeadRuler) -> None:
    """Compare corpus names, for a head or floor that was stored without fingerprints."""
    if corpus_name == ruler.header.get("corpus"):
        raise UserError(
            f"The ruler {ruler.name} was fitted on {corpus_name}, and the floor's corpus has the same name. "
            f"{_LEAKAGE_EXPLANATION} Measure it on other recordings. If these are other recordings, fit the ruler "
            "again, which stores a fingerprint of each one."
        )
