"""The CTC loss of a frozen phone recognizer (the critic) on phrases that the voice synthesizes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched, islice
from typing import Annotated, Any, override

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from tailtune.analysis.tokens import CORRECT
from tailtune.probing.scoring import Scorer
from tailtune.rulers.head import HeadRuler
from tailtune.storage.hashing import derive_seed
from tailtune.text.g2p import PHONEME_BLOCK
from tailtune.text.letters import extract_words
from tailtune.text.spans import Span, find_text_spans
from tailtune.training.context import TrainingContext
from tailtune.training.critic import build_recognition_path, encode_phone_labels, validate_critic_support
from tailtune.training.data import Example
from tailtune.training.objectives.base import Objective
from tailtune.training.step import EmptyBatchError, VitsStep
from tailtune.training.targets import TargetProvider
from tailtune.voices.base import Line
from tailtune.voices.vits.voice import VitsVoice


@dataclass(frozen=True)
class Phrase:
    """Up to two consecutive words of a transcript, with the voice's token ids."""

    text: str
    ids: list[int]
    labels: list[int]  # the critic's phone labels


class CtcGuidance(Objective):
    """The critic's loss on `phrase_count` two-word phrases of the transcripts, synthesized from the prior's mean.

    It starts after `start_fraction` of the updates. A mel decoder, fitted on `decoder_phrases` phrases and
    `decoder_recordings` recordings, replaces the waveform decoder. `trust` is the critic's accuracy on each row's
    letter before training, in `trust_phrases` phrases.
    """

    reaches = ("text_encoder",)

    def __init__(
        self,
        weight: NonNegativeFloat = 1.0,
        start_fraction: Annotated[float, Field(ge=0, le=1)] = 0.0,
        phrase_count: PositiveInt = 12,
        trust_phrases: NonNegativeInt = 24,
        decoder_phrases: PositiveInt = 160,
        decoder_recordings: NonNegativeInt = 10,
        decoder_steps: PositiveInt = 800,
        decoder_lr: PositiveFloat = 3e-3,
    ) -> None:
        super().__init__(weight)
        self.start_fraction = start_fraction
        self.phrase_count = phrase_count
        self.trust_phrases = trust_phrases
        self.decoder_phrases = decoder_phrases
        self.decoder_recordings = decoder_recordings
        self.decoder_steps = decoder_steps
        self.decoder_lr = decoder_lr

    def applies_to(self, context: TrainingContext) -> bool:
        """Return whether the recipe has a critic. Raise `UserError` if this run cannot use one."""
        validate_critic_support(context)
        return context.critic is not None

    def prepare(self, context: TrainingContext, targets: TargetProvider) -> None:
        """Collect each row's phrases, measure `trust`, and fit the mel decoder."""
        voice = context.voice
        critic = context.critic
        assert isinstance(voice, VitsVoice) and critic is not None
        phrases = _extract_phrases(context.examples, voice, critic)
        self.phrases_by_row = [[phrase for phrase in phrases if row_id in phrase.ids] for row_id in context.row_ids]
        self.start_update = self.start_fraction * context.recipe.updates
        scorer = replace(context.scorer, rulers=[critic])
        self.trust = {
            symbol: _measure_accuracy(voice, symbol, pool, scorer, self.trust_phrases)
            for symbol, pool in zip(context.symbols, self.phrases_by_row, strict=True)
        }
        if any(self.phrases_by_row):  # a new symbol is in no phrase
            sequences = [phrase.ids for phrase in phrases[: self.decoder_phrases]]
            # Only the recordings contain the phones that the voice cannot synthesize.
            recorded_examples = context.examples[: self.decoder_recordings]
            recorded = [targets.get(example.utterance, 0).frames for example in recorded_examples]
            self.path = build_recognition_path(context, sequences, recorded, self.decoder_steps, self.decoder_lr)

    def get_guided_rows(self, update: int) -> list[bool]:
        """Return, for each trained row, whether this loss trains it after `update` updates."""
        return [bool(pool) and update >= self.start_update for pool in self.phrases_by_row]

    def forward(self, step: VitsStep) -> Tensor:
        """Return the CTC loss of a random sample of phrases. The batch's utterances are not used."""
        if not any(self.get_guided_rows(step.update)):
            raise EmptyBatchError
        phrases = self._sample_phrases(step.seed)
        prior = step.encoder([phrase.ids for phrase in phrases])
        seeds = [derive_seed(step.seed, index) for index in range(len(phrases))]
        durations = self.path.synthesizer.predict_durations(prior, seeds, step.voice.sampling)
        means = [
            prior.mean[sequence_slice].repeat_interleave(frame_counts, 0)
            for sequence_slice, frame_counts in zip(prior.slices, durations, strict=True)
        ]
        return self.path.compute_ctc_loss(means, [phrase.labels for phrase in phrases], self.weight)

    def _sample_phrases(self, seed: int) -> list[Phrase]:
        """Sample `phrase_count` phrases, cycling through the rows that have any."""
        rng = np.random.default_rng(seed)
        pools = list(filter(None, self.phrases_by_row))
        pool_indices = np.resize(rng.permutation(len(pools)), self.phrase_count)
        return [pools[index][rng.integers(len(pools[index]))] for index in pool_indices]

    @override
    def summarize(self) -> dict[str, Any]:
        return {"trust": self.trust}


def _extract_phrases(examples: Sequence[Example], voice: VitsVoice, critic: HeadRuler) -> list[Phrase]:
    """Split the transcripts into pairs of words, and keep those whose phones the critic can all emit."""
    texts = []
    for example in examples:
        words = extract_words(PHONEME_BLOCK.sub(" ", example.utterance.text), critic.header["language"])
        texts += [" ".join(pair) + "." for pair in batched(words, 2, strict=False)]
    labels_by_text = {text: encode_phone_labels(text, critic) for text in texts}
    return [Phrase(text, voice.front_end.encode(text), labels) for text, labels in labels_by_text.items() if labels]


def _measure_accuracy(voice: VitsVoice, symbol: str, pool: Sequence[Phrase], scorer: Scorer, limit: int) -> float:
    """Return the scorer's accuracy on the letters that are read as `symbol`, in up to `limit` phrases of `pool`."""

    def find_spans(text: str) -> list[Span]:
        spans = (span for span in find_text_spans(text, scorer.language) if not span.excluded)
        return [span for span in spans if symbol in (voice.front_end.symbols_of(text, span) or "")]

    texts_and_spans = ((phrase.text, find_spans(phrase.text)) for phrase in pool)
    spans_by_text = dict(islice(((text, spans) for text, spans in texts_and_spans if spans), limit))
    clips = scorer.synthesize_clips(voice, [Line(text) for text in spans_by_text])
    tokens = [
        token
        for (text, spans), hypothesis in zip(spans_by_text.items(), scorer.recognize_phones(clips), strict=True)
        for token in scorer.score_tokens(text, spans, hypothesis)
    ]
    return sum(token["outcome"] == CORRECT for token in tokens) / max(len(tokens), 1)
