"""Word error on held-out sentences during training."""

import logging
from dataclasses import dataclass
from typing import Any, override

import pandas as pd
import torch
from lightning import Callback, Trainer

from tailtune.analysis.words import ESTIMATES, HUMAN_CANDIDATE, classify_word_errors
from tailtune.probing.verifier import Verifier
from tailtune.training.history import TrainingHistory
from tailtune.voices.base import Voice

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class WordErrorCallback(Callback):
    """Runs the word verifier before training and at each probe, with the same noise each time."""

    voice: Voice
    verifier: Verifier
    history: TrainingHistory
    seed: int
    take_count: int

    @override
    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        if trainer.is_global_zero and not self.history.is_restored:
            metrics = self._verify_words(0, self.verifier.score_human_clips().assign(update=0))
            for run_logger in trainer.loggers:
                run_logger.log_metrics(metrics, 0)

    @override
    def on_validation_epoch_end(self, trainer: Trainer, module: Any) -> None:
        metrics = {}
        if trainer.is_global_zero:
            tokens = self.history.directory.read_word_tokens()
            metrics = self._verify_words(trainer.global_step, tokens[tokens["update"] < trainer.global_step])
        for name, value in trainer.strategy.broadcast(metrics).items():
            module.log(name, torch.tensor(value, dtype=torch.float64), batch_size=1)

    def _verify_words(self, update: int, earlier_tokens: pd.DataFrame) -> dict[str, float]:
        """Score `take_count` candidates per sentence, write them after `earlier_tokens`, and return the error rates."""
        candidates = [
            self.verifier.synthesize_candidate(self.voice, self.seed, take) for take in range(self.take_count)
        ]
        tables = [
            self.verifier.score_clips(clips, number).assign(update=update) for number, clips in enumerate(candidates, 1)
        ]
        self.history.directory.write_word_tokens(pd.concat([earlier_tokens, *tables], ignore_index=True))
        human_tokens = earlier_tokens[earlier_tokens["candidate"] == HUMAN_CANDIDATE]
        words = classify_word_errors(pd.concat([human_tokens, *tables], ignore_index=True))
        metrics = {f"words/{name}": float(words.loc[words["judged"], name].mean()) for name in ESTIMATES}
        logger.info(f"update {update:>5}  adjudicated word error {metrics['words/adjudicated']:.1%}")
        return metrics
