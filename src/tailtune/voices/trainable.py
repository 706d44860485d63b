"""The base class of the trainable voices, VITS and F5-TTS."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from tailtune.audio.batch import AudioBatch
from tailtune.compute import Compute
from tailtune.storage.hashing import compute_hash
from tailtune.voices.base import FrontEnd, Line
from tailtune.voices.embedding import PartiallyTrainableEmbedding


@dataclass(frozen=True)
class InheritedChanges:
    """The pretrained voice behind a voice loaded from a run, and the rows and weights that earlier runs changed."""

    origin: dict[str, Any]
    identity: str
    symbols: frozenset[str] = frozenset()
    weight_names: frozenset[str] = frozenset()


@dataclass(eq=False, kw_only=True)
class TrainableVoice(ABC):
    """A `Voice` with an embedding table. `writer` saves it to a directory in the file format of its source."""

    EMBEDDING: ClassVar[str]  # the name of the embedding submodule in `network`
    ADAM_DEFAULTS: ClassVar[Mapping[str, Any]]  # `betas` and `eps` of the model's upstream training
    GRADIENT_CLIP_VAL: ClassVar[float | None]  # the maximum gradient norm in upstream training; None disables clipping

    name: str
    identity: str
    sample_rate: int
    network: Any
    front_end: FrontEnd
    parts: dict[str, str]  # the state of each part of the network: released (pretrained), fitted or absent
    writer: Callable[[Any, Path], Path]
    origin: dict[str, Any] = field(default_factory=dict)  # the `load_voice` arguments that reload this voice
    inherited: InheritedChanges | None = None  # set by `load_run`

    def __post_init__(self) -> None:
        self._replace_embedding(self.table)

    @abstractmethod
    def keys(self, lines: Sequence[Line], compute: Compute) -> list[str]:
        """Return each line's cache key, as `Voice.keys` specifies."""

    @abstractmethod
    def synthesize_batch(self, lines: Sequence[Line], compute: Compute) -> AudioBatch:
        """Return one clip per line, as `Voice.synthesize_batch` specifies."""

    @abstractmethod
    def get_scope_modules(self, scope: str) -> list[nn.Module]:
        """Return the modules that the scope `text_encoder` or `whole` trains in addition to the embedding rows."""

    @property
    @abstractmethod
    def row_scale(self) -> float:
        """Return the standard deviation with which upstream training initializes an embedding row."""

    @property
    def table(self) -> Tensor:
        """Return a detached copy of the embedding table, [symbols, channels]."""
        return self.network.get_submodule(self.EMBEDDING).weight.detach()

    def _replace_embedding(self, table: Tensor, ids: Sequence[int] = ()) -> None:
        self.network.set_submodule(self.EMBEDDING, PartiallyTrainableEmbedding(table, ids))

    def get_rows(self, symbols: Sequence[str]) -> Tensor:
        """Return a CPU copy of the embedding rows of `symbols`, [symbols, channels]."""
        return self.table[[self.front_end.vocabulary[symbol] for symbol in symbols]].cpu()

    def list_symbols_from(self, first_id: int) -> list[str]:
        """Return the symbols whose ids are at least `first_id`, ordered by id."""
        vocabulary = self.front_end.vocabulary
        return sorted((symbol for symbol in vocabulary if vocabulary[symbol] >= first_id), key=vocabulary.__getitem__)

    def _has_dedicated_row(self, symbol: str) -> bool:
        """Return whether `symbol` has an id other than the blank's, which one letter of an MMS voice shares."""
        return self.front_end.vocabulary.get(symbol) not in (None, self.front_end.layout.blank)

    def set_rows(self, rows: Mapping[str, Tensor]) -> None:
        """Overwrite embedding rows. Append one for a symbol without a dedicated row, so existing ids are unchanged."""
        table = self.table
        vocabulary = self.front_end.vocabulary
        for symbol, row in rows.items():
            if not self._has_dedicated_row(symbol):
                vocabulary[symbol] = len(table)
                table = torch.cat([table, torch.zeros_like(table[:1])])
            table[vocabulary[symbol]] = row.to(table)
        self._replace_embedding(table)

    def copy_with_rows(self, rows: Mapping[str, Tensor]) -> Self:
        """Return a copy with `rows` set. It has a separate table and vocabulary, and shares all other weights."""
        shared_parameters = {id(parameter): parameter for parameter in self.network.parameters()}
        voice = copy.copy(self)
        voice.front_end = copy.deepcopy(self.front_end)
        voice.network = copy.deepcopy(self.network, memo=shared_parameters)
        voice.set_rows(rows)
        return voice

    def unfreeze_rows(self, symbols: Sequence[str]) -> None:
        """Freeze the network, and make only the rows of `symbols` trainable, as the parameter `{EMBEDDING}.rows`."""
        if missing := [symbol for symbol in symbols if not self._has_dedicated_row(symbol)]:
            raise ValueError(f"symbols={missing} have no dedicated embedding row. Call `set_rows` first.")
        self.network.requires_grad_(False)
        self._replace_embedding(self.table, [self.front_end.vocabulary[symbol] for symbol in symbols])

    def get_weights(self) -> dict[str, Tensor]:
        """Return the network's state dict on the CPU, with the merged table under `{EMBEDDING}.weight`."""
        state = {name: weight for name, weight in self.network.state_dict().items() if self.EMBEDDING + "." not in name}
        state[f"{self.EMBEDDING}.weight"] = self.table
        return {name: weight.cpu() for name, weight in state.items()}

    def export(self, output_directory: Path) -> Path:
        """Save the voice in the file format of its source, and return the path that the upstream library loads."""
        return self.writer(self, output_directory)

    def _compute_cache_keys(self, lines: Sequence[Line], model_hash: str) -> list[str]:
        """Hash each line with only the rows that it uses, so that changing another row keeps its cache entry valid."""
        table = self.table.cpu().numpy()
        return [
            compute_hash(model_hash, line.seed, line.hold, table[self.front_end.encode(line.text, line.respell)])
            for line in lines
        ]
