"""The inputs of a training run, as a recipe's components receive them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from torch import nn

from tailtune.compute import Compute
from tailtune.probing.scoring import Scorer
from tailtune.rulers.head import HeadRuler
from tailtune.settings import Recipe, TrainerConfig
from tailtune.training.data import Example
from tailtune.voices.trainable import TrainableVoice


@dataclass(frozen=True)
class TrainingContext:
    """The inputs of one training run. The trainable parameters of `voice` are already attached."""

    voice: TrainableVoice  # trained in place
    pretrained_voice: TrainableVoice  # as it was loaded; never modified
    symbols: Sequence[str]  # whose embedding rows train
    examples: Sequence[Example]
    recipe: Recipe
    trainer_settings: TrainerConfig
    seed: int
    scorer: Scorer
    words: Sequence[str]  # frequent words of the language, most frequent first
    critic: HeadRuler | None = None  # the phone recognizer that `recipe.critic` names
    target_phones: frozenset[str] = frozenset()  # the phones that `symbols` encode in the probe words

    @property
    def compute(self) -> Compute:
        """The device and dtype of the run."""
        return self.scorer.compute

    @property
    def row_ids(self) -> list[int]:
        """The token id of each trained row."""
        return [self.voice.front_end.vocabulary[symbol] for symbol in self.symbols]

    @property
    def has_recordings(self) -> bool:
        """Whether the corpus has audio, which a self-spoken corpus does not."""
        return self.examples[0].utterance.audio is not None

    @property
    def rows(self) -> nn.Parameter:
        """The trained embedding vectors, [symbols, width]."""
        return self.voice.network.get_parameter(f"{self.voice.EMBEDDING}.rows")

    @cached_property
    def weights(self) -> dict[str, nn.Parameter]:
        """The network's trainable parameters other than `rows`, by name."""
        parameters = self.voice.network.named_parameters()
        return {name: weight for name, weight in parameters if weight.requires_grad and weight is not self.rows}

    def trains_any(self, *module_names: str) -> bool:
        """Return whether a weight other than the rows trains in one of these top-level modules."""
        return any(name.partition(".")[0] in module_names for name in self.weights)
