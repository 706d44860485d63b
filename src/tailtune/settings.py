"""The settings of a job, validated on construction, before any slow import or model load."""

import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from tailtune.errors import UserError
from tailtune.presets import read_preset
from tailtune.text.symbols import parse_symbol
from tailtune.trainer_flags import RESULT_FLAGS, normalize_precision, validate_flags


def _convert_to_sequence(value: Any) -> Any:
    if value is None:
        return ()
    return (value,) if isinstance(value, str | Path) else value


def _require_distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(set(values)) < len(values):
        raise ValueError(f"{list(values)} contains a duplicate")
    return values


def _validate_symbol(text: str) -> str:
    """Parse a symbol, raising the `ValueError` to which pydantic adds the config key."""
    try:
        return parse_symbol(text)
    except UserError as error:
        raise ValueError(str(error)) from None


def _parse_letter(text: str) -> str:
    """Return a letter in lower case and NFC. A sequence of code points may be written as `U+0921+U+093C`."""
    if "+" in text:
        code_points = text.upper().replace("+U", " U").split()
        text = "".join(map(_validate_symbol, code_points))
    return unicodedata.normalize("NFC", text.lower())


Symbols = Annotated[
    tuple[Annotated[str, AfterValidator(_validate_symbol)], ...],
    BeforeValidator(_convert_to_sequence),
    AfterValidator(_require_distinct),
]
Letters = Annotated[
    tuple[Annotated[str, AfterValidator(_parse_letter)], ...],
    BeforeValidator(_convert_to_sequence),
    AfterValidator(_require_distinct),
]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_convert_to_sequence)]
CorpusFormat = Literal["librispeech", "ljspeech", "commonvoice", "fleurs", "table", "folder"]


class Settings(BaseModel):
    """Base class of immutable settings that reject unknown keys and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Auxiliary(Settings):
    """AdamW settings for fitting the networks that training needs and a VITS checkpoint lacks.

    `weight_decay` and `gradient_clip_val` also apply to the mel decoder of `CtcGuidance`.
    """

    posterior_sentences: int = Field(default=256, ge=2)
    posterior_steps: PositiveInt = 1000
    posterior_lr: PositiveFloat = 2e-3
    posterior_warmup_lr: PositiveFloat = 1e-3
    posterior_mel_weight: NonNegativeFloat = 45.0
    discriminator_warmup_lr: PositiveFloat = 2e-4
    weight_decay: NonNegativeFloat = 0.05
    gradient_clip_val: PositiveFloat = 10.0


_NAMED_SCOPES = ("rows", "text_encoder", "whole")


class Recipe(Settings):
    """A parameter set, weighted objectives, an optimizer and a scheduler.

    A component is a config node with a `_target_`, a class, a `functools.partial`, or an instance. `objectives` is
    merged into the preset's, and None removes one. `row_lr` is the learning rate of the trained embedding
    vectors (rows); if it is None, they use `lr`.
    """

    name: str = "rows"
    scope: Literal["rows", "text_encoder", "whole"] | Annotated[tuple[str, ...], Field(min_length=1)] = "rows"
    lr: PositiveFloat | None = None
    row_lr: PositiveFloat | None = 1e-2
    updates: PositiveInt = 160
    batch_size: PositiveInt = 8
    warmup: NonNegativeInt = 0
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    row_init: Literal["random", "mean", "zero", "copy"] = "random"
    weight_decay: NonNegativeFloat = 0.01
    row_weight_decay: NonNegativeFloat = 0.0
    dropout: float = Field(default=0.0, ge=0, lt=1)
    redraw: bool = False  # resample the posterior of each recording at every update
    discriminator_warmup: PositiveInt = 100  # pretraining steps, if a VITS checkpoint has no discriminator
    critic: str | None = None  # the phone recognizer of `CtcGuidance`: a shipped head or a file
    parameters: Any = None  # by default every parameter in `scope`
    objectives: dict[str, Any] = {}
    module: Any = None  # by default `FinetuningModule`, or its adversarial subclass
    optimizer: Any = Field(default_factory=lambda: read_preset("optimizer/adamw"))
    scheduler: Any = Field(default_factory=lambda: read_preset("scheduler/default"))
    auxiliary: Auxiliary = Auxiliary()

    @staticmethod
    def get_defaults(name: str) -> dict[str, Any]:
        """Return the settings of the preset `repair`, `lora` or `asr_guided`, and otherwise those of `rows`."""
        return read_preset(f"recipe/{name if name in ('repair', 'lora', 'asr_guided') else 'rows'}")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: Any) -> Any:
        """Fill in the preset's defaults, merge the objectives, and wrap a single scope pattern in a list."""
        if not isinstance(values, dict) or not isinstance(values.get("objectives", {}), dict):
            return values
        defaults = cls.get_defaults(values.get("name", "rows"))
        objectives = dict(defaults["objectives"])
        for name, objective in values.get("objectives", {}).items():
            is_partial_node = isinstance(objective, dict) and "_target_" not in objective
            objectives[name] = {**objectives.get(name, {}), **objective} if is_partial_node else objective
        objectives = {name: node for name, node in objectives.items() if node}
        values = {**defaults, **values, "objectives": objectives}
        if isinstance(values["scope"], str) and values["scope"] not in _NAMED_SCOPES:
            values["scope"] = [values["scope"]]
        return values

    @model_validator(mode="after")
    def _validate_combination(self) -> Self:
        trains_rows_only = self.scope == "rows"
        if self.critic and self.objectives.keys() <= self.get_defaults("rows")["objectives"].keys():
            raise ValueError(f"recipe={self.name} has no critic; use recipe=repair, or add the objective CtcGuidance")
        incompatible_names = ("standard", "row_lr", "lora") if trains_rows_only else ("rows", "repair")
        if self.name in incompatible_names:
            raise ValueError(f"recipe={self.name} cannot have recipe.scope={self.scope}; choose another recipe")
        if trains_rows_only and self.parameters:
            raise ValueError("recipe.parameters has no module to train with recipe.scope=rows; set recipe.scope")
        if trains_rows_only and self.lr is not None:
            raise ValueError(
                f"recipe={self.name} trains only embeddings, so recipe.lr={self.lr} has no effect; set recipe.row_lr"
            )
        if self.name == "standard" and self.row_lr is not None:
            raise ValueError(
                f"recipe=standard has one learning rate, recipe.lr; for recipe.row_lr={self.row_lr} use recipe=row_lr"
            )
        if not trains_rows_only and self.lr is None:
            raise ValueError(f"recipe={self.name} needs recipe.lr")
        if self.row_lr is None and (trains_rows_only or self.name == "row_lr"):
            raise ValueError(f"recipe={self.name} needs recipe.row_lr")
        if self.warmup >= self.updates:
            raise ValueError(f"recipe.warmup ({self.warmup}) must be less than recipe.updates ({self.updates})")
        return self


class Probe(Settings):
    """The words that are synthesized to score pronunciation, with a probe (evaluation) after each `every` updates.

    `selection_words` (validation) and `reserve_words` (test) are counts per letter, and `screening_words` is per
    letter and position. `takes` is the number of seeds per word, and `frames` a file of carrier phrases.
    """

    screening_words: PositiveInt = 20
    selection_words: PositiveInt = 6
    reserve_words: PositiveInt = 12
    takes: PositiveInt = 1
    every: PositiveInt = 40
    word_list: Path | None = None
    frames: Path | None = None

    @property
    def held_out_words(self) -> dict[str, int]:
        """The word count per letter, by split."""
        return {"selection": self.selection_words, "reserve": self.reserve_words}


class Words(Settings):
    """The sentence sample of `task=words`. The fraction `enrich` is selected for containing a very rare word."""

    sentences: PositiveInt = 100
    enrich: float = Field(default=0.5, ge=0, le=1)
    max_words: PositiveInt = 30
    takes: PositiveInt | None = None  # seeds per voice; by default 4 for a single stochastic voice, otherwise 1
    spellings: str = "openai/whisper-base"  # a Hub name or directory with Whisper's `normalizer.json`


class SecondSpelling(Settings):
    """The intervention of E2: each letter gets a new symbol for the same sound.

    The letters are divided into one arm per entry of `counts`, the number of utterances that contain each symbol.
    """

    name: Literal["second_spelling"] = "second_spelling"
    letters: Letters = tuple("bdfgklmnpstv")
    counts: Annotated[tuple[NonNegativeInt, ...], AfterValidator(_require_distinct), Field(min_length=1)] = (
        0,
        10,
        40,
        160,
    )
    symbols: Symbols = ()  # one per letter; by default consecutive code points from U+E000

    @model_validator(mode="after")
    def _validate_lengths(self) -> Self:
        if not self.letters or len(self.letters) % len(self.counts):
            raise ValueError(
                f"the length of intervention.letters ({len(self.letters)}) must be a positive multiple of the length "
                f"of intervention.counts ({len(self.counts)})"
            )
        if self.symbols and len(self.symbols) != len(self.letters):
            raise ValueError(
                f"intervention.symbols has length {len(self.symbols)} and intervention.letters has length "
                f"{len(self.letters)}; set one symbol per letter"
            )
        return self


class RowRepair(Settings):
    """The intervention of E4: train the embeddings of `letters`, and of the letters that fail `audit`.

    Each gets `utterances` recordings. `lost_rows` first overwrites the embeddings with random vectors. `symbols` are
    new symbols, written inside `[[…]]` in the transcripts. With `gate`, an embedding is kept only if it is
    significantly better on the validation words.
    """

    name: Literal["failing_rows", "lost_rows"] = "failing_rows"
    letters: Letters = ()
    audit: Path | None = None
    symbols: Symbols = ()
    utterances: PositiveInt = 40
    gate: bool = True

    @model_validator(mode="after")
    def _require_letters(self) -> Self:
        if self.name == "lost_rows" and not self.letters:
            raise ValueError(
                "intervention.letters is empty; list the letters to overwrite, such as intervention.letters=[f,m]"
            )
        return self


class TargetLetters(Settings):
    """The intervention of `experiment=finetune`: emphasize `letters`, those that fail `audit`, and the lines of `text`.

    With `gate`, the trained voice is kept only if it passes on the selection words and on `sentences` sentences.
    """

    name: Literal["target_letters"] = "target_letters"
    letters: Letters = ()
    audit: Path | None = None
    text: Path | None = None
    sentences: PositiveInt = 32
    gate: bool = True


class TrainerConfig(Settings):
    """Devices and precision, for training and evaluation. Any other key is a flag of Lightning's Trainer."""

    model_config = ConfigDict(extra="allow")

    accelerator: Literal["auto", "cpu", "gpu", "cuda"] = "auto"
    devices: PositiveInt = 1
    strategy: Literal["ddp_spawn", "ddp"] = "ddp_spawn"  # used with more than one process
    precision: Annotated[Literal["auto", "fp32", "bf16"], BeforeValidator(normalize_precision)] = "auto"
    threads: PositiveInt | None = None
    checkpoint_every: PositiveInt = 40

    @model_validator(mode="after")
    def _validate_flags(self) -> Self:
        validate_flags(self.lightning_flags, list(type(self).model_fields))
        return self

    @property
    def lightning_flags(self) -> dict[str, Any]:
        """The extra keys that are set, as arguments for Lightning's Trainer."""
        return {name: value for name, value in (self.model_extra or {}).items() if value is not None}

    @property
    def result_flags(self) -> dict[str, Any]:
        """The flags that can change a run's result, and so belong to its identity."""
        return {name: value for name, value in self.lightning_flags.items() if name in RESULT_FLAGS}

    @property
    def process_count(self) -> int:
        """The world size: devices per node times nodes."""
        return self.devices * self.lightning_flags.get("num_nodes", 1)

    @property
    def batches_per_update(self) -> int:
        """The number of batches whose gradients one optimizer step accumulates."""
        return self.lightning_flags.get("accumulate_grad_batches", 1)

    @property
    def fast_dev_updates(self) -> int:
        """The number of updates under `fast_dev_run`, or 0."""
        return int(self.lightning_flags.get("fast_dev_run", 0))

    def apply_default_flags(self, **defaults: Any) -> Self:
        """Return a copy with `defaults` for the Lightning flags that are not set."""
        return self.model_copy(update={**defaults, **self.lightning_flags})


class LoggerConfig(Settings):
    """The wandb settings. `mode="auto"` follows wandb's configured mode, and is never online without credentials."""

    mode: Literal["auto", "online", "offline", "disabled"] = "auto"
    project: str = "tailtune"
    entity: str | None = None
    group: str | None = None
    audio_samples: NonNegativeInt = 4


class Job(Settings):
    """The settings that all tasks share. An existing run in `run_dir` is resumed or skipped, and never overwritten."""

    run_dir: Path
    language: Annotated[str, AfterValidator(str.lower)] = "en-us"
    seed: NonNegativeInt = 0
    floor: Paths = ()
    fleurs_root: Path | None = None
    plan: Path | None = None
    dry_run: bool = False
    cache_dir: Path | None = None
    cache_gb: PositiveFloat = 10.0
    trainer: TrainerConfig = TrainerConfig()
    logger: LoggerConfig = LoggerConfig()
