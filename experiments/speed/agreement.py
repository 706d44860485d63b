"""Compare the verdicts of the default inference path with those of fp32 and a batch size of one.

python experiments/speed/agreement.py
"""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from tailtune.audio.batch import AudioBatch
from tailtune.compute import CPU_FP32, Compute
from tailtune.probing.scoring import Scorer
from tailtune.probing.trials import build_trials, score_trials
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Job, Probe, SecondSpelling
from tailtune.storage.cache import Cache
from tailtune.tasks.evaluation_context import create_word_selector
from tailtune.voices.base import Line
from tailtune.voices.load import load_voice

WORDS_PER_LETTER = 42


class UnbatchedModel:
    """A proxy for a VITS voice or a ruler that processes one clip at a time."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(self.model, name)

    def synthesize_batch(self, lines: Sequence[Line], compute: Compute) -> AudioBatch:
        """Run the text encoder, flow and decoder on each line separately."""
        clips = []
        encoder, synthesizer = self.model.prepare_synthesis(compute)
        for line in lines:
            ids = self.front_end.encode(line.text)
            (sample,) = synthesizer.sample_prior(encoder, [ids], [line.seed], self.sampling)
            clips += synthesizer.decode(synthesizer.apply_flow([sample.latent], reverse=True))
        return AudioBatch.from_clips(clips, self.sample_rate)

    def recognize_batch(self, audio: AudioBatch, compute: Compute) -> list[Any]:
        """Recognize the phones of each clip separately."""
        batches = (AudioBatch.from_clips([clip], audio.sample_rate) for clip in audio.to_clips())
        return [self.model.recognize_batch(batch, compute)[0] for batch in batches]


def main() -> None:
    """Score the same tokens by both paths, and print their agreement and accuracies."""
    voice = load_voice()
    ruler = HeadRuler()
    with tempfile.TemporaryDirectory() as temporary_directory:
        word_selector = create_word_selector(Job(run_dir=Path(temporary_directory)), voice.front_end, Probe())
        items = [
            item
            for letter in SecondSpelling().letters
            for item in word_selector.select_for_letter(letter, None, {"screening": WORDS_PER_LETTER})
        ]
        trials = build_trials(items, 1, 0)
        scorer = Scorer([ruler], "en-us", Compute.choose(), Cache())
        outcomes = score_trials(voice, trials, scorer)["outcome"]
        reference_scorer = replace(
            scorer, rulers=[UnbatchedModel(ruler)], compute=CPU_FP32, cache=Cache(temporary_directory)
        )
        reference_outcomes = score_trials(UnbatchedModel(voice), trials, reference_scorer)["outcome"]
    accuracy = (outcomes == "correct").mean()
    reference_accuracy = (reference_outcomes == "correct").mean()
    print(f"{len(outcomes)} tokens; {(outcomes == reference_outcomes).mean():.1%} of verdicts agree")
    print(f"accuracy: {accuracy:.1%} in {scorer.compute.label}, {reference_accuracy:.1%} in unbatched fp32")


if __name__ == "__main__":
    main()
