"""Comparing a finetuned voice with the released one: the gate, and then the reserve words."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from tailtune.analysis.voice_gate import HUMAN, ORDINARY_SENTENCES
from tailtune.corpora.base import Utterance
from tailtune.probing.clips import Clips
from tailtune.probing.scoring import Scorer
from tailtune.probing.sentence_scores import score_sentences, synthesize_sentences
from tailtune.probing.trials import Trial, save_clips, score_trials
from tailtune.voices.base import Voice

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class VoiceEvaluator:
    """Scores voices on the same probe words and sentences, with the same noise."""

    scorer: Scorer
    trials: Sequence[Trial]
    target_letters: Sequence[str]
    texts_by_group: Mapping[str, Sequence[str]]
    recordings: Sequence[Utterance]  # of the ordinary sentences, if the voice is adapted to their speaker
    seed: int

    def score_words(self, voices: Mapping[str, Voice], split: str) -> pd.DataFrame:
        """Return the tokens of `split` for each voice, with its key as `state`."""
        logger.info(f"Scoring the {split} words")
        trials = [trial for trial in self.trials if trial.item.split == split]
        tables = [score_trials(voice, trials, self.scorer).assign(state=state) for state, voice in voices.items()]
        tokens = pd.concat(tables, ignore_index=True)
        return tokens.assign(target=tokens["letter"].isin(self.target_letters))

    def score_sentences(self, voices: Mapping[str, Voice], audio_directory: Path) -> pd.DataFrame:
        """Return a row for each sentence and voice under the first ruler, and save the synthesized audio."""
        logger.info("Scoring the sentences")
        scorer = replace(self.scorer, rulers=self.scorer.rulers[:1])
        tables = []
        for group, texts in self.texts_by_group.items():
            for state, voice in voices.items():
                clips = synthesize_sentences(voice, texts, scorer, self.seed)
                tables.append(score_sentences(clips, texts, scorer).assign(group=group, state=state))
                clips.save(audio_directory)
        if self.recordings:
            clips = Clips.from_recordings([utterance.audio for utterance in self.recordings if utterance.audio])
            human_scores = score_sentences(clips, self.texts_by_group[ORDINARY_SENTENCES], scorer)
            tables.append(human_scores.assign(group=ORDINARY_SENTENCES, state=HUMAN))
        return pd.concat(tables, ignore_index=True)

    def save_reserve_clips(self, voices: Mapping[str, Voice], audio_directory: Path) -> None:
        """Write each voice's first take of the reserve words."""
        trials = [trial for trial in self.trials if trial.item.split == "reserve" and trial.take == 0]
        for voice in voices.values():
            save_clips(voice, trials, self.scorer, audio_directory)
